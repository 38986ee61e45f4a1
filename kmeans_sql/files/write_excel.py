"""Write an .xlsx workbook in which no value changes its meaning."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import Replacing, replacing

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


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that does not fit on a sheet."""
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"An Excel sheet holds {limit:,} {what}, not {count:,}. {_FIX}")


def write_workbook(path: Path, sheets: Iterable[Sheet], place: Replacing = replacing) -> None:
    """Write the sheets row by row, so that memory does not grow with their size."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with place(path) as draft:
        settings = {"constant_memory": True, "tmpdir": str(draft.parent), "use_zip64": True}
        try:
            with Workbook(str(draft), settings) as workbook:
                for sheet in sheets:
                    _write_sheet(workbook, sheet)
        except FileCreateError as error:
            raise OSError(str(error)) from error


def _write_sheet(workbook: Any, sheet: Sheet) -> None:
    check_size(0, len(sheet.columns))
    page = workbook.add_worksheet(re.sub(r"[\[\]:*?/\\]", "_", sheet.name)[:31].strip("'"))
    heading = workbook.add_format({"bold": True, "bottom": 1})
    highlight = workbook.add_format({"bold": True, "bg_color": "#FFF2CC"})
    day = workbook.add_format({"num_format": "yyyy-mm-dd"})
    moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    widths = [max(len(name), 10) for name in sheet.columns]
    for column, name in enumerate(sheet.columns):
        page.write_string(0, column, name, heading)
    for row, values in enumerate(sheet.rows, 1):
        check_size(row, len(values))
        for column, value in enumerate(values):
            if value is None:
                continue
            style = highlight if (row - 1, column) in sheet.marked else None
            if isinstance(value, bool):
                page.write_boolean(row, column, value, style)
            elif _is_excel_number(value):
                page.write_number(row, column, value, style)
            elif isinstance(value, date) and _is_excel_date(value):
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


def _is_excel_number(value: object) -> bool:
    """Excel keeps 15 digits, so an exact number with more, such as a long key, goes as text."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        return math.isfinite(value) and -(10**_MAX_DIGITS) < value < 10**_MAX_DIGITS
    return False


def _is_excel_date(value: date) -> bool:
    naive = getattr(value, "tzinfo", None) is None
    return naive and (value.year, value.month, value.day) >= _FIRST_DAY
