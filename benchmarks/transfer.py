"""The fastest ways found to move a table out and in: Arrow on DuckDB, ADBC on PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import adbc_driver_postgresql.dbapi
import duckdb
import pyarrow as pa


class Transfer:
    def __init__(self, connection: Any, is_duckdb: bool) -> None:
        self.connection, self.is_duckdb = connection, is_duckdb

    def execute(self, sql: str) -> None:
        self.connection.execute(sql)

    def export(self, select: str) -> pa.Table:
        if self.is_duckdb:
            return self.connection.sql(select).to_arrow_table()
        self.connection.execute(select)
        return self.connection.fetch_arrow_table()

    def store(self, name: str, rows: pa.Table) -> None:
        """Drop any table of this name and make a new one, which is faster than refilling it."""
        if self.is_duckdb:
            self.connection.register("incoming", rows.to_reader(122_880))
            self.execute(f"CREATE OR REPLACE TABLE {name} AS FROM incoming")
            self.connection.unregister("incoming")
        else:
            self.connection.adbc_ingest(name, rows, mode="replace")


@contextmanager
def transfer(url: str) -> Iterator[Transfer]:
    if url.startswith("postgresql://"):
        with (
            adbc_driver_postgresql.dbapi.connect(url, autocommit=True) as server,
            server.cursor() as cursor,
        ):
            yield Transfer(cursor, is_duckdb=False)
    else:
        with duckdb.connect(url) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield Transfer(connection, is_duckdb=True)
