"""DuckDB takes rows by way of Parquet, and writes files itself."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from kmeans_sql.engines.catalog import Table
from kmeans_sql.engines.duckdb import DuckDBEngine
from kmeans_sql.files.local import explained
from kmeans_sql.files.quoting import literal
from kmeans_sql.files.scans import scan_parquet, temporary_file
from kmeans_sql.files.transfer.base import Publish, Transfer


@dataclass(frozen=True)
class DuckDBTransfer(Transfer):
    engine: DuckDBEngine

    def load(
        self,
        local: DuckDBPyConnection,
        query: str,
        types: Mapping[str, str],
        table: Table,
        publish: Publish,
    ) -> None:
        with temporary_file("rows.parquet") as path:
            local.execute(f"COPY ({query}) TO {literal(str(path))}")
            publish(table, f"SELECT * FROM {scan_parquet(path)}")

    @contextmanager
    def fetch(self, select: str) -> Iterator[tuple[DuckDBPyConnection, str]]:
        connection = self.engine.connection
        with explained(connection), self.engine.statement(f"-- Export\n{select}"):
            yield connection, select


TRANSFER = DuckDBTransfer
