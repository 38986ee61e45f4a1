"""`load`: a file into a table of any engine, whole or not at all."""

import re
from pathlib import Path

from kmeans_sql import names
from kmeans_sql.backends.bulk import bulk_copy
from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.duckdb.local import identifier, in_memory
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.errors import InputError
from kmeans_sql.files import frames
from kmeans_sql.files.read import read_file, require_rows, table_name
from kmeans_sql.options import FileOptions
from kmeans_sql.parsing import File, Frame, is_frame
from kmeans_sql.publish.tables import check_table_name, hold_table, named_table, short_name
from kmeans_sql.results import Loaded


def load(
    engine: Engine,
    file: File | Frame,
    name: str | None,
    options: FileOptions,
    controls: Controls,
    timeout: float | None,
) -> Loaded:
    """Read a file or a frame into a table. The `timeout` does not count the reading of a file."""
    if is_frame(file) and not name:
        raise InputError("A frame has no name. Give that of the table to make.")
    path = Path("the frame" if is_frame(file) else file)
    name = name or names.dotted([table_name(path)])
    with engine.deadline.after(timeout):
        wanted = named_table(engine, name, controls.schema, "--table")
        check_table_name(engine, wanted.name, "--table")
        _plan_output(engine, wanted, controls.replace)
    engine.progress(f"Reading {path}")
    with in_memory() as local:
        if is_frame(file):
            contents = frames.register(local, file, options)
        else:
            contents = read_file(local, path, frames.NAME, options)
        require_rows(path, contents)
        stored = {column: _stored(engine, column) for column in contents.columns}
        if len({name.lower() for name in stored.values()}) < len(stored):
            raise InputError(f"Two columns of {path.name} differ only in case. Rename one.")
        renamed = ", ".join(f"{identifier(a)} AS {identifier(b)}" for a, b in stored.items())
        types = {stored[column]: kind for column, kind in contents.columns.items()}
        with engine.deadline.after(timeout), engine.transaction():
            hold_table(engine, wanted)
            table, exists = _plan_output(engine, wanted, controls.replace)
            engine.progress(f"Writing {table.name}")
            publish = engine.replace_table if exists else engine.create_table
            rows = f"SELECT {renamed} FROM {frames.NAME}"
            bulk_copy(engine).load(local, rows, types, table, publish)
            engine.confirm_rows(table, contents.rows)
    columns = {column.name: column.type for column in engine.table_columns(table)}
    return Loaded(
        short_name(engine, table), contents.rows, columns, engine.location, contents.notes
    )


def _plan_output(engine: Engine, wanted: Table, replace: bool) -> tuple[Table, bool]:
    """The table to write and whether it exists, unless writing it is refused."""
    tables = {table.name: table for table in engine.tables(wanted.schema)}
    found = tables.get(names.find(wanted.name, tables) or "")
    if found is None:
        return Table(wanted.schema, _stored(engine, wanted.name)), False
    if found.is_view:
        raise InputError(f"{found.name} is a view, which is never replaced. Use another --table.")
    if not replace:
        raise InputError(
            f"The table {found.name} exists. Use another --table, or overwrite it with --replace."
        )
    return found, True


def _stored(engine: Engine, name: str) -> str:
    """A plain name as the database stores it unquoted, so that it works unquoted."""
    dialect = engine.dialect
    if len(name.encode()) > dialect.max_name_bytes:
        raise InputError(
            f"The column name {name} is longer than the {dialect.max_name_bytes} bytes that this "
            "database keeps. Shorten it."
        )
    return (
        name.lower() if dialect.lowercases_names and re.fullmatch(r"\w+", name, re.ASCII) else name
    )
