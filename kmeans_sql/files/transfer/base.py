"""What each dialect's transfer provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from duckdb import DuckDBPyConnection

from kmeans_sql.engines.catalog import Table

#: `Engine.create_table` or `Engine.replace_table`.
Publish = Callable[[Table, str], None]


class Transfer(ABC):
    """`load` and `fetch` are called inside a transaction of the engine."""

    @abstractmethod
    def load(
        self,
        local: DuckDBPyConnection,
        query: str,
        types: Mapping[str, str],
        table: Table,
        publish: Publish,
    ) -> None:
        """Make `table` hold the rows of a local query with these DuckDB types."""

    @abstractmethod
    def fetch(self, select: str) -> AbstractContextManager[tuple[DuckDBPyConnection, str]]:
        """A DuckDB connection, and a query on it for the rows of the engine's `select`."""

    def reads_file(self, sql: str, path: Path) -> bool:
        """Whether SQL may read a file of this computer in place."""
        return False
