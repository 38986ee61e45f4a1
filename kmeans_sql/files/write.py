"""Save the rows of DuckDB queries as CSV, Excel or Parquet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import duckdb

from kmeans_sql import parsing
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import Replacing, check_destination, replacing
from kmeans_sql.files.local import column_types, count_rows
from kmeans_sql.files.quoting import identifier, literal
from kmeans_sql.files.write_excel import Sheet, check_size, write_workbook
from kmeans_sql.parsing import File

_COPY_OPTIONS = {
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
}
#: After a sign or an @, only a call or a link is run, so that phone numbers and handles stay.
_FORMULA = r"(?s)^\s*(=|[-+@].*[A-Za-z].*[(|!])"


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def check_export(path: File, rows: int = 0) -> None:
    """Refuse an export that is bound to fail, before the work that it would save is done."""
    path = parsing.path(path)
    if is_workbook(path):
        check_size(rows, 0)
    elif path.suffix.lower() not in _COPY_OPTIONS:
        raise InputError(f"Cannot export to {path}. End its name in .csv, .tsv, .xlsx or .parquet.")
    check_destination(path)


def write_file(
    connection: duckdb.DuckDBPyConnection,
    path: File,
    queries: Mapping[str, str],
    place: Replacing = replacing,
) -> list[str]:
    """Write the file whole or not at all, and return notes for the user.

    A workbook gets a sheet for each named query. The other formats hold only the first.
    """
    path = parsing.path(path)
    check_export(path)
    suffix = path.suffix.lower()
    if is_workbook(path):
        write_workbook(
            path, [_sheet(connection, name, query) for name, query in queries.items()], place
        )
        return []
    query, notes = next(iter(queries.values())), []
    if suffix != ".parquet" and (inert := _without_formulas(connection, query)):
        query = inert
        notes.append(
            f"Text in {path.name} that a spreadsheet would run as a formula has an apostrophe in "
            "front. For the exact text, export to .xlsx or .parquet."
        )
    with place(path) as draft:
        try:
            connection.execute(f"COPY ({query}) TO {literal(str(draft))} ({_COPY_OPTIONS[suffix]})")
        except duckdb.IOException as error:
            raise OSError(str(error).splitlines()[0]) from error
    return notes


def _sheet(connection: duckdb.DuckDBPyConnection, name: str, query: str) -> Sheet:
    columns = column_types(connection, query)
    check_size(count_rows(connection, query), len(columns))
    values = ", ".join(_cell(identifier(column), kind) for column, kind in columns.items())

    def rows() -> Iterator[Sequence[object]]:
        connection.execute(f"SELECT {values} FROM ({query})")
        while batch := connection.fetchmany(10_000):
            yield from batch

    return Sheet(name, list(columns), rows())


def _cell(column: str, kind: str) -> str:
    if kind == "TIMESTAMP WITH TIME ZONE":
        return f"timezone('UTC', {column})"  # Excel has no time zones.
    if kind == "FLOAT":
        return f"{column}::VARCHAR::DOUBLE"  # A direct cast shows 0.1 as 0.100000001.
    if kind == "BLOB" or kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "INTERVAL")):
        return f"{column}::VARCHAR"
    return column


def _without_formulas(connection: duckdb.DuckDBPyConnection, query: str) -> str | None:
    """The query with formulas made text, if it has any. CSV has no other way to mark text."""
    columns, tests, values = column_types(connection, query), ["false"], []
    for name, kind in columns.items():
        value = identifier(name)
        if kind.startswith(("VARCHAR", "ENUM")):
            tests.append(f"regexp_matches({value}::VARCHAR, {literal(_FORMULA)})")
            value = f"CASE WHEN {tests[-1]} THEN '''' || {value} ELSE {value}::VARCHAR END"
        header = f"'{name}" if re.match(_FORMULA, name) else name
        values.append(f"{value} AS {identifier(header)}")
    found = f"SELECT 1 FROM ({query}) WHERE {' OR '.join(tests)} LIMIT 1"
    if any(re.match(_FORMULA, name) for name in columns) or connection.execute(found).fetchall():
        return f"SELECT {', '.join(values)} FROM ({query})"
    return None
