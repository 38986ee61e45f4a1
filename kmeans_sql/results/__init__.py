"""From a fit to published tables: numbering, scoring, checks and bookkeeping."""
