"""Read a CSV, Excel or Parquet file into a DuckDB table."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import duckdb

from kmeans_sql import parsing
from kmeans_sql.errors import InputError
from kmeans_sql.files.local import column_types, count_rows
from kmeans_sql.files.options import FileOptions
from kmeans_sql.files.quoting import identifier
from kmeans_sql.files.read_csv import read_csv
from kmeans_sql.files.scans import scan_parquet
from kmeans_sql.files.typed_table import Target
from kmeans_sql.parsing import File


@dataclass(frozen=True)
class FileContents:
    """What was read: the row count, each column's DuckDB type, and notes to show the user."""

    rows: int
    columns: dict[str, str]
    notes: tuple[str, ...]


def read_file(
    connection: duckdb.DuckDBPyConnection,
    path: File,
    table: str,
    options: FileOptions | None = None,
    *,
    numeric: Collection[str] = (),
) -> FileContents:
    """Create `table` with the rows of the file, in their order.

    A column of a CSV file or a sheet gets the narrowest type that holds all of its cells
    without loss, or else stays text. For the columns named in `numeric`, text is an error.
    The connection must not be in a transaction, since a first attempt may fail.
    """
    path = parsing.path(path)
    target = Target(connection, identifier(table), numeric)
    try:
        notes = _read(target, path, options or FileOptions())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    rows = f"FROM {target.table}"
    return FileContents(count_rows(connection, rows), column_types(connection, rows), tuple(notes))


def _read(target: Target, path: Path, options: FileOptions) -> list[str]:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a CSV, .xlsx or Parquet file.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"Cannot read {suffix} files. Save {path.name} as .xlsx or CSV.")
    if suffix in (".gz", ".zip", ".zst", ".bz2", ".xz"):
        raise InputError(f"{path.name} is compressed. Unpack it first.")
    if suffix in (".parquet", ".pq"):
        _read_parquet(target, path, options)
        return []
    if suffix in (".xlsx", ".xlsm"):
        from kmeans_sql.files.read_excel import read_excel

        return read_excel(target, path, options)
    return read_csv(target, path, options)


def _read_parquet(target: Target, path: Path, options: FileOptions) -> None:
    options.refuse("Parquet", "encoding", "decimal", "skip_rows", "sheet")
    try:
        target.connection.execute(f"CREATE TABLE {target.table} AS FROM {scan_parquet(path)}")
    except (duckdb.InvalidInputException, duckdb.IOException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot read {path.name} as Parquet. Export it again.\n{cause}") from None
