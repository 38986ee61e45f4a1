"""The Python interface: one method for each command, with the same option names.

The commands are grouped as in `cli/commands`, and import their workflows late for a quick start.
"""

from typing import Any, Self

from kmeans_sql.api.analysis import AnalysisCommands
from kmeans_sql.api.load import LoadCommands
from kmeans_sql.api.models import ModelCommands
from kmeans_sql.api.nightly import NightlyCommands
from kmeans_sql.api.predict import PredictCommands
from kmeans_sql.api.procedures import ProcedureCommands
from kmeans_sql.api.report import ReportCommands
from kmeans_sql.api.run import RunCommands
from kmeans_sql.engines import open_engine


class Database(
    RunCommands,
    AnalysisCommands,
    NightlyCommands,
    PredictCommands,
    ModelCommands,
    ProcedureCommands,
    LoadCommands,
    ReportCommands,
):
    """A connection, for one thread at a time. `connect` makes one."""

    def close(self) -> None:
        """Close the connection, unless it was lent to `connect`."""
        self.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(
    url: Any = None, *, schema: str | None = None, create: bool = False, read_only: bool = False
) -> Database:
    """Connect to a URL or a DuckDB file, or use an Engine, a DuckDB connection or a SparkSession.

    With no `url`, it is KMEANS_SQL_URL, else the file kmeans.duckdb. `schema` is where tables are
    written. `create` makes a missing DuckDB file, and `read_only` shares one with other readers.
    """
    return Database(open_engine(url, create, read_only), schema)
