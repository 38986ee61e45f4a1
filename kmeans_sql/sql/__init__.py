"""SQL text: dialects as data, and the templates that they render."""
