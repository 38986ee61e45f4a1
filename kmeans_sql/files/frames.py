"""Frames of pandas, Polars and Arrow: DuckDB scans them where they are, and makes them."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from duckdb import DuckDBPyConnection, InvalidInputException, NotImplementedException

from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.duckdb.engine import DuckDBEngine
from kmeans_sql.backends.duckdb.local import column_types, count_rows, in_memory, literal
from kmeans_sql.backends.engine import Engine
from kmeans_sql.errors import InputError
from kmeans_sql.files.read import FileContents, OpenFile, open_file, watched
from kmeans_sql.options import FileOptions
from kmeans_sql.parsing import File, Frame, is_frame

NAME = "frame"
#: DuckDB's call that makes each library's frame.
_MAKERS = {"pandas": "df", "polars": "pl", "pyarrow": "to_arrow_table"}


class _FrameEngine(DuckDBEngine):
    def steady(self, table: Table) -> bool:
        # The frame is a view, but not one that has to be copied to stay as it is.
        return True


def register(connection: DuckDBPyConnection, frame: Frame, options: FileOptions) -> FileContents:
    """Show a frame to a connection as the view `NAME`."""
    options.require_file()
    try:
        connection.register(NAME, frame)
    except ImportError as error:
        raise _lacking(error.name or "pyarrow") from error
    except (NotImplementedException, InvalidInputException) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"Cannot read the frame. Convert or drop the column. {cause}") from error
    rows = f"FROM {NAME}"
    return FileContents(count_rows(connection, rows), column_types(connection, rows), ())


@contextmanager
def open_rows(
    rows: File | Frame,
    options: FileOptions,
    watcher: Engine,
    numeric: Collection[str] = (),
    export: File | None = None,
    dates: Collection[str] = (),
) -> Iterator[OpenFile]:
    """As `open_file`, for a frame too."""
    if not is_frame(rows):
        if not isinstance(rows, str | os.PathLike):
            raise InputError(
                "The rows must be a path, a pandas or Polars DataFrame or an Arrow table, "
                f"not {type(rows).__name__}."
            )
        with open_file(rows, options, watcher, numeric, export, dates) as opened:
            yield opened
        return
    with in_memory() as connection:
        contents = register(connection, rows, options)
        with watched(_FrameEngine(connection, owned=True), "a frame in memory", watcher) as engine:
            yield OpenFile(engine, NAME, contents)


def make_frame(
    connection: DuckDBPyConnection, query: str, labels: Sequence[str], library: str
) -> Any:
    """A query's rows as a frame of the library. `labels` are the values of its `cluster_label`."""
    for needed in (library, "pyarrow") if library == "polars" else (library,):
        if find_spec(needed) is None:
            raise _lacking(needed)
    if library == "pandas":
        # As a category, since a Python string for each row takes longer than the fit.
        category = f"ENUM({', '.join(map(literal, dict.fromkeys(labels)))})"
        query = f"SELECT * REPLACE (cluster_label::{category} AS cluster_label) FROM ({query})"
    return getattr(connection.sql(query), _MAKERS[library])()


def _lacking(library: str) -> InputError:
    return InputError(f"This needs {library}. Run: pip install {library}")
