"""What a model has found: the profile of each segment, and the rows that fit in none."""
