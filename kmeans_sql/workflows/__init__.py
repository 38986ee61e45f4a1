"""Commands as stages in order. The API calls them, and they call everything else."""
