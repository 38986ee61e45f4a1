"""Choosing k: a fit for each candidate, its scores, and a recommendation."""
