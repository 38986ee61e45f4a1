"""The DuckDB in this process through which every file passes, and SQL that reads one file there."""

import csv
import glob
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from kmeans_sql.backends.duckdb import DUCKDB
from kmeans_sql.backends.duckdb.engine import interruptible
from kmeans_sql.errors import DatabaseError

identifier = DUCKDB.quote
literal = DUCKDB.text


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
    """Open a DuckDB in memory for the length of a block."""
    with duckdb.connect() as connection, explained(connection):
        connection.execute("SET enable_progress_bar = false")
        yield connection


def column_types(connection: duckdb.DuckDBPyConnection, query: str) -> dict[str, str]:
    """The DuckDB type of each of a query's columns."""
    described = connection.execute(f"SELECT * FROM ({query}) LIMIT 0").description
    return {name: str(kind) for name, kind, *_ in described}


def count_rows(connection: duckdb.DuckDBPyConnection, query: str) -> int:
    """Count a query's rows."""
    return int(connection.execute(f"SELECT count(*) FROM ({query})").fetchall()[0][0])


@contextmanager
def temporary_file(name: str) -> Iterator[Path]:
    """A path in a private folder, which is removed afterwards."""
    with TemporaryDirectory(prefix="kmeans-sql-") as folder:
        yield Path(folder, name)


def scan_parquet(path: Path) -> str:
    """SQL that reads one Parquet file."""
    return f"read_parquet({_one_file(path)}, hive_partitioning = false)"


def scan_parquet_parts(paths: Sequence[Path], *, partitioned: bool) -> str:
    """SQL that reads several as one. If `partitioned`, a folder such as year=2024 is a column."""
    files = ", ".join(map(_one_file, paths))
    return f"read_parquet([{files}], union_by_name = true, hive_partitioning = {partitioned})"


def scan_csv(path: Path, width: int, **settings: str | int) -> str:
    """A UTF-8 file as the text columns c0, c1, …. `settings` are those of DuckDB's read_csv."""
    columns = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width))
    given = "".join(
        f", {name} = {literal(value) if isinstance(value, str) else value}"
        for name, value in settings.items()
    )
    return (
        f"read_csv({_one_file(path)}, columns = {{{columns}}}, quote = '\"', escape = '\"', "
        "auto_detect = false, strict_mode = true, compression = 'none', "
        f"hive_partitioning = false{given})"
    )


@contextmanager
def scan_rows(rows: Iterable[Sequence[str]], width: int) -> Iterator[str]:
    """The same for rows held by Python. A file is the fast way into DuckDB without Arrow."""
    with temporary_file("rows.csv") as path:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(range(width))
            writer.writerows(rows)
        yield scan_csv(path, width, header=True)


def _one_file(path: Path) -> str:
    """A literal for this one file, since a reader would take `sales[1].csv` for a pattern."""
    return literal(glob.escape(str(path.absolute())))
