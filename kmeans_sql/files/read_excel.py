"""Read one sheet of an Excel workbook."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kmeans_sql.backends.duckdb.local import scan_rows
from kmeans_sql.errors import InputError
from kmeans_sql.files.columns import Column, decimal_mark
from kmeans_sql.files.footnotes import without_footnotes
from kmeans_sql.files.grid import Grid, Row
from kmeans_sql.files.spellings import ERRORS
from kmeans_sql.files.typed_table import Target, TypedTable
from kmeans_sql.files.xlsx_cells import CellFacts, cell_facts
from kmeans_sql.options import FileOptions


class _Number(str):
    """The text of a cell that Excel holds as a number, so that its point is beyond doubt."""


def read_excel(target: Target, path: Path, options: FileOptions) -> list[str]:
    """Create the target from a sheet, and return notes for the user."""
    options.refuse("Excel", "encoding")
    sheet, facts = _open_sheet(path, options.sheet)
    label = f"{path.name}, sheet {sheet.name}"
    for row, _ in facts.uncalculated:
        if row >= (options.skip_rows or 0):
            raise InputError(
                f"{label}, row {row + 1} has a formula with no saved value. "
                "Open the workbook in Excel and save it, so that its formulas are calculated."
            )
    rows = _rows(sheet, facts)
    grid = without_footnotes(Grid.find(label, "row", lambda: rows, options))
    mark = options.decimal or _decimal_mark(grid, options.null)
    if mark != ".":
        rows[:] = [Row(row.number, [_with_mark(cell, mark) for cell in row.cells]) for row in rows]
        grid = without_footnotes(Grid.find(label, "row", lambda: rows, options))
    options = replace(options, decimal=mark)
    with scan_rows((row.cells for row in grid.body()), len(grid.header.cells)) as cells:
        return TypedTable(target, grid, cells, options, comma_separated=False).create()


def _decimal_mark(grid: Grid, null: str | None) -> str:
    """The mark of the numbers that were typed as text. The others have none to find."""
    body = [row.cells for row in grid.body()]
    columns = []
    for position, name in enumerate(grid.names()):
        cells = (row[position] for row in body)
        texts = (cell for cell in cells if type(cell) is str and cell.strip() != null)
        columns.append(Column(position, name, texts))
    return decimal_mark(columns, grid.locate, comma_separated=False)


def _with_mark(cell: str, mark: str) -> str:
    return cell.replace(".", mark) if isinstance(cell, _Number) else cell


def _open_sheet(path: Path, name: str | None) -> tuple[CalamineSheet, CellFacts]:
    try:
        # Given no name, calamine goes by the contents: many an .xls file is really .xlsx.
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), path, name)
        if not is_zip:
            return sheet, CellFacts({}, [])
        with ZipFile(path) as archive:
            return sheet, cell_facts(archive, sheet.name)
    except (CalamineError, BadZipFile, ZlibError, ParseError, LookupError, ValueError):
        raise InputError(
            f"{path.name} is damaged, has a password or is not an Excel workbook. "
            "Open it in Excel and save it as .xlsx, without a password."
        ) from None


def _choose_sheet(workbook: CalamineWorkbook, path: Path, name: str | None) -> CalamineSheet:
    def load(title: str) -> CalamineSheet:
        return workbook.get_sheet_by_name(title, load_merged_cells=True)

    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if name is not None:
        for sheet in sheets:
            if sheet.name.strip().lower() == name.strip().lower():
                return load(sheet.name)
        titles = ", ".join(repr(sheet.name) for sheet in sheets)
        raise InputError(f"{path.name} has no sheet {name!r}. Give --sheet one of {titles}.")
    visible = [load(sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    filled = [sheet for sheet in visible if sheet.height]
    used = [sheet for sheet in filled if any(map(_is_data, sheet.iter_rows()))] or filled
    if len(used) > 1:
        titles = ", ".join(repr(sheet.name) for sheet in used)
        raise InputError(f"{path.name} has the sheets {titles}. Choose one with --sheet.")
    return used[0] if used else load(sheets[0].name)


def _is_data(row: Sequence[object]) -> bool:
    """Tell a row of a table from one of a cover sheet or a sheet of notes."""
    values = [value for value in row if value != ""]
    return len(values) > 1 or any(isinstance(value, int | float) for value in values)


def _rows(sheet: CalamineSheet, facts: CellFacts) -> list[Row]:
    """The rows that are not empty, as text. A merged cell counts for each of its rows."""
    values: Sequence[Sequence[object]]
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    texts = ([_text(value) for value in row] for row in values)
    rows = {index: cells for index, cells in enumerate(texts) if any(cells)}
    for (index, column), digits in facts.digits.items():
        # A postal code is often the number 1234 in the format 00000.
        cell = Row(index, rows.get(index, ())).cell(column)
        if cell.isdigit() and isinstance(rows[index][column], _Number):
            rows[index][column] = _Number(cell.zfill(digits))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if left < len(rows.get(top, ())):
            for index in filter(rows.__contains__, range(top + 1, bottom + 1)):
                rows[index][left] = rows[top][left]
    return [Row(index + 1, cells) for index, cells in rows.items()]


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _Number(int(value) if abs(value) < 2**53 and value == int(value) else value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, CellError):
        return value.value if value.value in ERRORS else "#N/A"
    return str(value)
