"""`python -m kmeans_sql` is the `kmeans-sql` command."""

from kmeans_sql.cli import main

main()
