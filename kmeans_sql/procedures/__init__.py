"""Stored procedures, generated from the statements that the driver runs."""
