"""The DuckDB database in this process through which every file passes."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from kmeans_sql.engines.duckdb import interruptible
from kmeans_sql.errors import DatabaseError


@contextmanager
def explained(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Turn the client's failures into ours, where it is used without an engine."""
    try:
        with interruptible(connection):
            yield
    except duckdb.Error as failure:
        raise DatabaseError(str(failure).splitlines()[0]) from failure


@contextmanager
def in_memory() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect() as connection, explained(connection):
        connection.execute("SET enable_progress_bar = false")
        yield connection


def column_types(connection: duckdb.DuckDBPyConnection, query: str) -> dict[str, str]:
    described = connection.execute(f"SELECT * FROM ({query}) LIMIT 0").description
    return {name: str(kind) for name, kind, *_ in described}


def count_rows(connection: duckdb.DuckDBPyConnection, query: str) -> int:
    return int(connection.execute(f"SELECT count(*) FROM ({query})").fetchall()[0][0])
