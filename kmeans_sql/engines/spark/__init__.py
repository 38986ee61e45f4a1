"""Spark SQL, which has no transactions: this stages tables and keeps a ledger instead."""
