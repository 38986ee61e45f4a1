"""The algorithm. It sends SQL to an engine and holds only centres and statistics."""
