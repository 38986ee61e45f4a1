"""From a fit to its tables: numbering, scoring, gates, and one commit."""
