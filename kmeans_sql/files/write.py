"""Save the rows of DuckDB queries as CSV, Excel or Parquet."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import duckdb

from kmeans_sql import parsing
from kmeans_sql.backends.duckdb.local import column_types, count_rows, identifier, literal
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import Replacing, check_destination, replacing
from kmeans_sql.parsing import File

_COPY_OPTIONS = {
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
}
#: After a sign or an @, only a call or a link is run, so that phone numbers and handles stay.
_FORMULA = r"(?s)^\s*(=|[-+@].*[A-Za-z].*[(|!])"
MAX_ROWS = 1_048_575  # Below the header.
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767
_MAX_DIGITS = 15
_FIRST_DAY = (1900, 3, 1)  # Excel believes in 29 February 1900.
_FIX = "Export to .csv or .parquet instead."


@dataclass(frozen=True)
class Sheet:
    """A table to write. `marked` holds the (row, column) of cells to highlight, from 0."""

    name: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]
    marked: Collection[tuple[int, int]] = ()


def is_workbook(path: Path) -> bool:
    """Whether the path names an Excel file."""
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
            path, [query_sheet(connection, name, query) for name, query in queries.items()], place
        )
        return []
    query = next(iter(queries.values()))
    notes = []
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


def query_sheet(connection: duckdb.DuckDBPyConnection, name: str, query: str) -> Sheet:
    """A query's rows, which are fetched as they are written."""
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
    columns = column_types(connection, query)
    tests = ["false"]
    values = []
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


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that does not fit on a sheet."""
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"An Excel sheet holds {limit:,} {what}, not {count:,}. {_FIX}")


def write_workbook(path: Path, sheets: Iterable[Sheet], place: Replacing = replacing) -> None:
    """Write a workbook of plain tables."""
    with new_workbook(path, place) as workbook:
        for sheet in sheets:
            write_sheet(workbook, sheet)


@contextmanager
def new_workbook(path: Path, place: Replacing) -> Iterator[Any]:
    """A workbook whose sheets are written row by row, so that memory does not grow with them."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with place(path) as draft:
        settings = {"constant_memory": True, "tmpdir": str(draft.parent), "use_zip64": True}
        try:
            with Workbook(str(draft), settings) as workbook:
                yield workbook
        except FileCreateError as error:
            raise OSError(str(error)) from error


def write_sheet(workbook: Any, sheet: Sheet) -> Any:
    """Add a plain table to a workbook, and return its worksheet."""
    check_size(0, len(sheet.columns))
    page = workbook.add_worksheet(re.sub(r"[\[\]:*?/\\]", "_", sheet.name)[:31].strip("'"))
    heading = workbook.add_format({"bold": True, "bottom": 1})
    over_figures = workbook.add_format({"bold": True, "bottom": 1, "align": "right"})
    highlight = workbook.add_format({"bold": True, "bg_color": "#FFF2CC"})
    day = workbook.add_format({"num_format": "yyyy-mm-dd"})
    moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    widths = [max(len(name), 10) for name in sheet.columns]
    rows = iter(sheet.rows)
    first = list(islice(rows, 1))
    cells = chain(*first, repeat(None))
    for column, name in enumerate(sheet.columns):
        is_figure = isinstance(next(cells), int | float | Decimal | date)
        page.write_string(0, column, name, over_figures if is_figure else heading)
    for row, values in enumerate(chain(first, rows), 1):
        check_size(row, len(values))
        for column, value in enumerate(values):
            if value is None:
                continue
            style = highlight if (row - 1, column) in sheet.marked else None
            if isinstance(value, bool):
                page.write_boolean(row, column, value, style)
            elif _is_excel_number(value):
                page.write_number(row, column, value, style)
            elif isinstance(value, date) and is_excel_date(value):
                has_time = isinstance(value, datetime)
                page.write_datetime(row, column, value, moment if has_time else day)
                widths[column] = max(widths[column], 19 if has_time else 10)
            else:
                # write_string, unlike write, makes no formula of =1+1 and no link of a URL.
                text = str(value)
                if len(text) > MAX_CHARACTERS:
                    raise InputError(
                        f"An Excel cell holds {MAX_CHARACTERS:,} characters, and "
                        f"{sheet.columns[column]} has {len(text):,} in row {row}. {_FIX}"
                    )
                page.write_string(row, column, text, style)
                widths[column] = max(widths[column], len(text))
    for column, width in enumerate(widths):
        page.set_column(column, column, min(width, 60) + 2)
    page.freeze_panes(1, 0)
    return page


def _is_excel_number(value: object) -> bool:
    """Whether Excel's 15 digits hold the number. One with more, such as a key, goes as text."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        return math.isfinite(value) and -(10**_MAX_DIGITS) < value < 10**_MAX_DIGITS
    return False


def is_excel_date(value: date) -> bool:
    """Whether Excel can hold the date or time."""
    naive = getattr(value, "tzinfo", None) is None
    return naive and (value.year, value.month, value.day) >= _FIRST_DAY
