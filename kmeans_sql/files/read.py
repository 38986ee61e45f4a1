"""Reading a CSV, Excel or Parquet file into a table of the local DuckDB."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from kmeans_sql import parsing
from kmeans_sql.backends.duckdb.engine import DuckDBEngine
from kmeans_sql.backends.duckdb.local import column_types, count_rows, identifier, in_memory
from kmeans_sql.backends.engine import Engine
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import refuse_overwrite
from kmeans_sql.files.read_csv import read_csv
from kmeans_sql.files.read_parquet import SUFFIXES, read_parquet
from kmeans_sql.files.typed_table import Target
from kmeans_sql.names import dotted
from kmeans_sql.options import FileOptions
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
    dates: Collection[str] = (),
) -> FileContents:
    """Create `table` with the rows of the file, in their order.

    A column of a CSV file or a sheet gets the narrowest type that holds all of its cells
    without loss, or else stays text. Those named in `numeric` must be numbers or dates, and
    those in `dates` must be dates. A name that no column has is ignored.
    The connection must not be in a transaction, since a first attempt may fail.
    """
    path = parsing.path(path)
    target = Target(connection, identifier(table), numeric, dates)
    try:
        notes = _read(target, path, options or FileOptions())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    rows = f"FROM {target.table}"
    return FileContents(count_rows(connection, rows), column_types(connection, rows), tuple(notes))


def _read(target: Target, path: Path, options: FileOptions) -> list[str]:
    if not path.is_file() and not path.is_dir():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a CSV, Excel or Parquet file.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in SUFFIXES:
        read_parquet(target, path, options)
        return []
    if suffix in (".xlsb", ".ods", ".numbers"):
        raise InputError(f"Cannot read {suffix} files. Save {path.name} as .xlsx or CSV.")
    if suffix in (".zip", ".zst", ".bz2", ".xz"):
        raise InputError(f"{path.name} is compressed. Unpack it first.")
    if suffix in (".xlsx", ".xlsm", ".xls"):
        from kmeans_sql.files.read_excel import read_excel

        return read_excel(target, path, options)
    return read_csv(target, path, options)


def table_name(path: Path) -> str:
    """The name of a file without its endings: sales for sales.csv.gz."""
    return (Path(path.stem) if path.suffix.lower() == ".gz" else path).stem or "file"


def require_rows(path: Path, contents: FileContents) -> None:
    """Refuse a file that has only a header."""
    if not contents.rows:
        raise InputError(f"No rows were read: {path.name} has a header and no rows below it.")


@dataclass(frozen=True)
class OpenFile:
    """A file's rows in memory. `table` is spelled as for --table, and is named after the file."""

    engine: DuckDBEngine
    table: str
    contents: FileContents


@contextmanager
def open_file(
    path: File,
    options: FileOptions,
    watcher: Engine,
    numeric: Collection[str] = (),
    export: File | None = None,
    dates: Collection[str] = (),
) -> Iterator[OpenFile]:
    """Read the file, with progress and statements shown as `watcher` shows them.

    `numeric` and `dates` are as for `read_file`. `export` is a path that will be written.
    """
    file = parsing.path(path)
    if export is not None:
        refuse_overwrite(parsing.path(export), file, "the input file")
        for folder in parsing.path(export).resolve().parents:
            refuse_overwrite(folder, file, "the input folder")
    watcher.progress(f"Reading {file}")
    with in_memory() as connection:
        contents = read_file(
            connection, file, table_name(file), options, numeric=numeric, dates=dates
        )
        require_rows(file, contents)
        with watched(DuckDBEngine(connection, owned=True), str(file), watcher) as engine:
            yield OpenFile(engine, dotted([table_name(file)]), contents)


@contextmanager
def watched(engine: DuckDBEngine, location: str, watcher: Engine) -> Iterator[DuckDBEngine]:
    """An engine in memory, with the progress, the echo and the deadline of another."""
    engine.location = location
    engine.echo = watcher.echo
    engine.progress = watcher.progress
    with engine.deadline.after(watcher.deadline.seconds):
        yield engine
