"""k-means clustering inside the database that holds the table."""

from kmeans_sql.database import Database, connect, run
from kmeans_sql.errors import BusyError, DatabaseError, GateError, InputError, KMeansError
from kmeans_sql.results import Cluster, Result
from kmeans_sql.version import __version__

__all__ = [
    "BusyError",
    "Cluster",
    "Database",
    "DatabaseError",
    "GateError",
    "InputError",
    "KMeansError",
    "Result",
    "__version__",
    "connect",
    "run",
]
