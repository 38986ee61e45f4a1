"""`--file`: a file's rows as a table of a database that lives in memory."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kmeans_sql import parsing
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.duckdb import DuckDBEngine
from kmeans_sql.files.atomic import refuse_overwrite
from kmeans_sql.files.local import in_memory
from kmeans_sql.files.options import FileOptions
from kmeans_sql.files.read import FileContents, read_file
from kmeans_sql.names import dotted
from kmeans_sql.parsing import File


@dataclass(frozen=True)
class OpenFile:
    """`table` is spelled as for --table, and is named after the file."""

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
) -> Iterator[OpenFile]:
    """Read the file, with progress and statements shown as `watcher` shows them.

    `numeric` names the columns that must be numbers. `export` is a path that will be written.
    """
    file = parsing.path(path)
    if export is not None:
        refuse_overwrite(parsing.path(export), file, "the input file")
    watcher.progress(f"Reading {file}")
    with in_memory() as connection:
        contents = read_file(connection, file, file.stem, options, numeric=numeric)
        engine = DuckDBEngine(connection, owned=True)
        engine.location, engine.echo, engine.progress = str(file), watcher.echo, watcher.progress
        with engine.deadline.after(watcher.deadline.seconds):
            yield OpenFile(engine, dotted([file.stem]), contents)
