"""What calamine does not tell of an .xlsx sheet: leading zeros, and formulas with no value."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

#: A cell's row and column, both from 0.
Position = tuple[int, int]

_FORMULA_WITHOUT_VALUE = re.compile(rb"f(?:>| [^<>]*/>)\s*<(?:/(?:\w+:)?c>|(?:\w+:)?v ?(?:/>|></))")


class CellFacts(NamedTuple):
    """The digits that cells in a format such as 00000 show, and the formulas never calculated."""

    digits: dict[Position, int]
    uncalculated: list[Position]


def cell_facts(archive: ZipFile, title: str) -> CellFacts:
    """Look through a sheet's cells, if the workbook shows a sign of either kind."""
    facts = CellFacts({}, [])
    padded = _padded_styles(archive)
    sheet = archive.read(_sheet_part(archive, title))
    if padded or _FORMULA_WITHOUT_VALUE.search(sheet):
        for position, cell in _cells(sheet):
            if digits := padded.get(cell.get("s", "0")):
                facts.digits[position] = digits
            # The type str marks a formula that gave text, which may be empty.
            is_formula = cell.find("{*}f") is not None and cell.get("t") != "str"
            if is_formula and not cell.findtext("{*}v"):
                facts.uncalculated.append(position)
    return facts


def _padded_styles(archive: ZipFile) -> dict[str, int]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    digits = {
        each.get("numFmtId"): len(each.attrib["formatCode"])
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if re.fullmatch("00+", each.attrib["formatCode"])
    }
    return {
        str(index): digits[style.get("numFmtId")]
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if style.get("numFmtId") in digits
    }


def _sheet_part(archive: ZipFile, title: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    links = {
        sheet.get("name"): value
        for sheet in sheets
        for name, value in sheet.items()
        if name.endswith("}id")
    }
    relations = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in relations}[links[title]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _cells(sheet: bytes) -> Iterator[tuple[Position, Element]]:
    """Each cell. A row or a cell with no reference follows the one before it."""
    number = 0
    for _, row in iterparse(BytesIO(sheet)):
        if row.tag.endswith("}row"):
            number = int(row.get("r", number + 1))
            column = 0
            for cell in row:
                column = _column_number(cell.get("r", "")) or column + 1
                yield (number - 1, column - 1), cell
            row.clear()


def _column_number(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
