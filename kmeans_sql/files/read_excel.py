"""Read one sheet of an .xlsx workbook."""

import re
import warnings
from collections.abc import Callable
from datetime import datetime, time
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as ZlibError

from openpyxl import Workbook, load_workbook
from openpyxl.utils.escape import unescape

from kmeans_sql.backends.duckdb.local import scan_rows
from kmeans_sql.errors import InputError
from kmeans_sql.files.columns import Column, decimal_mark
from kmeans_sql.files.grid import Grid, Row
from kmeans_sql.files.typed_table import Target, TypedTable
from kmeans_sql.options import FileOptions


class _Number(str):
    """The text of a cell that Excel holds as a number, so that its point is beyond doubt."""


def read_excel(target: Target, path: Path, options: FileOptions) -> list[str]:
    """Create the target from a sheet, and return notes for the user."""
    options.refuse("Excel", "encoding")
    title, rows = _read_sheet(path, options.sheet)
    grid = Grid.find(f"{path.name}, sheet {title}", "row", lambda: rows, options.skip_rows)
    body = [row.cells for row in grid.body()]

    # Only numbers that were typed as text have a decimal mark to find.
    texts = [
        Column(position, name, (row[position] for row in body if type(row[position]) is str))
        for position, name in enumerate(grid.names())
    ]
    mark = options.decimal or decimal_mark(texts, grid.locate, comma_separated=False)
    if mark != ".":
        rows[:] = [Row(row.number, [_with_mark(cell, mark) for cell in row.cells]) for row in rows]
        grid = Grid.find(grid.label, "row", lambda: rows, options.skip_rows)
    with scan_rows((row.cells for row in grid.body()), len(texts)) as cells:
        return TypedTable(target, grid, cells, mark, comma_separated=False).create()


def _with_mark(cell: str, mark: str) -> str:
    return cell.replace(".", mark) if isinstance(cell, _Number) else cell


def _read_sheet(path: Path, name: str | None) -> tuple[str, list[Row]]:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it would lose if it saved the file.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            sheet = _choose_sheet(load_workbook(file, read_only=True, data_only=True), path, name)
            rows = [[_text(cell) for cell in row] for row in sheet.iter_rows()]
    except (BadZipFile, ZlibError, ParseError, KeyError, ValueError):
        raise InputError(
            f"{path.name} is damaged, has a password or is not an .xlsx workbook. "
            "Open it in Excel and save it as .xlsx, without a password."
        ) from None
    for row in rows:
        while row and not row[-1]:
            row.pop()
    width = max(map(len, rows), default=0)
    return sheet.title, [
        Row(number, row + [""] * (width - len(row))) for number, row in enumerate(rows, 1) if row
    ]


def _choose_sheet(workbook: Workbook, path: Path, name: str | None) -> Any:
    sheets: list[Any] = workbook.worksheets
    for sheet in sheets:
        # Some programs state too small a size, and openpyxl would stop reading there.
        sheet.reset_dimensions()
    if name is not None:
        for sheet in sheets:
            if sheet.title.strip().lower() == name.strip().lower():
                return sheet
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(f"{path.name} has no sheet {name!r}. Give --sheet one of {titles}.")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    used = [sheet for sheet in visible if _has_rows(sheet, _is_data)] or [
        sheet for sheet in visible if _has_rows(sheet, bool)
    ]
    if len(used) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in used)
        raise InputError(f"{path.name} has the sheets {titles}. Choose one with --sheet.")
    return (used or sheets)[0]


def _has_rows(sheet: Any, wanted: Callable[[list[object]], bool]) -> bool:
    return any(wanted([value for value in row if value is not None]) for row in sheet.values)


def _is_data(values: list[object]) -> bool:
    """Tell a row of a table from one of a cover sheet or a sheet of notes."""
    return len(values) > 1 or any(isinstance(value, int | float) for value in values)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 2**53):
        return _Number(value)
    if isinstance(value, int | float):
        # A postal code is often the number 1234 in the format 00000.
        zeros = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return _Number(str(int(value)).zfill(zeros))
    return str(value)
