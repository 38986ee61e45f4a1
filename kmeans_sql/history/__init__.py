"""Questions about a model's past: who was in which segment on a date, and who moved."""
