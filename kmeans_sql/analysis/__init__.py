"""Looking at fits rather than publishing them: their scores, the choice of k, and each step."""
