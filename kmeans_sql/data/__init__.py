"""From a table to points: the source, its features and their scaling."""
