"""Tracing a fit pass by pass."""
