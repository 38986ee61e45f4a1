"""Pictures of clusters, and the HTML report."""
