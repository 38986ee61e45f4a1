"""Find the table in the rows of a CSV file or a sheet: its header, and what is above it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

from kmeans_sql.errors import InputError
from kmeans_sql.files.columns import Column
from kmeans_sql.files.spellings import MISSING, SPACES, is_number
from kmeans_sql.options import FileOptions

SAMPLE_ROWS = 200
_TITLE_ROWS = 20


class Row(NamedTuple):
    """The cells of a row, and the line of the file or the row of the sheet on which it starts."""

    number: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[int]:
        """The positions of the cells that are not blank."""
        return [position for position, cell in enumerate(self.cells) if cell.strip(SPACES)]

    @property
    def numbers(self) -> set[int]:
        """The positions of the cells that read as numbers."""
        return {i for i, cell in enumerate(self.cells) if is_number(cell.strip(SPACES))}

    def cell(self, position: int) -> str:
        """A cell's trimmed text, which is empty beyond the row's end."""
        return self.cells[position].strip(SPACES) if position < len(self.cells) else ""


@dataclass(frozen=True)
class Grid:
    """A table of text cells. `rows` starts again from the top of the file on each call."""

    label: str
    row_word: str
    rows: Callable[[], Iterable[Row]]
    header: Row
    sample: Sequence[Row]
    notes: Sequence[str]
    #: If not, `header` is made up, and has the number before the first row's.
    has_header: bool = True
    #: The number of the first row that is no longer part of the table.
    end: int | None = None

    @classmethod
    def find(
        cls, label: str, row_word: str, rows: Callable[[], Iterable[Row]], options: FileOptions
    ) -> "Grid":
        """Find the header among the first rows."""
        skip_rows = options.skip_rows
        wanted = (row for row in rows() if row.number > (skip_rows or 0) and row.filled)
        top = list(islice(wanted, SAMPLE_ROWS))
        if not top:
            fix = f"after {row_word} {skip_rows}. Lower --skip-rows" if skip_rows else "in it"
            raise InputError(f"{label} has no rows {fix}.")
        if options.no_header:
            used = {position for row in top for position in row.filled}
            names = [f"column{i + 1}" if i in used else "" for i in range(len(top[0].cells))]
            return cls(label, row_word, rows, Row(top[0].number - 1, names), top, [], False)
        start = _header_index(top, f"{label}, {row_word}") if skip_rows is None else 0
        header = top[start]
        notes = [f"{label}: took {row_word} {header.number} as the header."] if start else []
        return cls(label, row_word, rows, header, top[start + 1 :], notes)

    def place(self, number: int) -> str:
        """Name a line or a row in a message."""
        return f"{self.label}, {self.row_word} {number}"

    def body(self) -> Iterator[Row]:
        """The rows below the header."""
        rows = (row for row in self.rows() if row.number > self.header.number)
        end = self.end
        return rows if end is None else takewhile(lambda row: row.number < end, rows)

    def locate(self, column: Column, value: str) -> str:
        """Where the column first has this value."""
        found = (row for row in self.body() if row.cell(column.position) == value)
        return next((self.place(row.number) for row in found), self.label)

    def headings(self) -> list[str]:
        """The header's cells, tidied. A column with no heading is named by its position."""
        unnamed = "column_" if self.has_header else "column"
        cells = (unicodedata.normalize("NFC", cell) for cell in self.header.cells)
        return [
            re.sub(r"\s*[\r\n\t\xa0]\s*", " ", cell).strip() or f"{unnamed}{position}"
            for position, cell in enumerate(cells, 1)
        ]

    def names(self) -> list[str]:
        """The headings as column names. One that repeats an earlier one gets a number."""
        headings = self.headings()
        reserved = {heading.lower() for heading in headings}
        names: dict[str, str] = {}
        for heading in headings:
            name = heading
            copy = 1
            while name.lower() in names or (copy > 1 and name.lower() in reserved):
                copy += 1
                name = f"{heading}_{copy}"
            names[name.lower()] = name
        return list(names.values())


def _header_index(rows: Sequence[Row], place: str) -> int:
    """Pass over titles, and stop rather than take a row of data for a title or a header."""
    width = max(len(row.filled) for row in rows)
    left = min(row.filled[0] for row in rows)
    index = 0
    while width > 1 and len(rows[index].filled) == 1:
        row = rows[index]
        next_centers = rows[index + 1]
        # pandas leaves the heading of its index empty, so ",x" above numbers is a header.
        if width == 2 and row.filled[0] > left and next_centers.numbers:
            break
        index += 1

    for later in range(index + 1, min(index + _TITLE_ROWS, len(rows) - 1)):
        row = rows[later]
        above = rows[later - 1]
        if len(row.filled) <= len(rows[index].filled):
            continue
        has_data = row.numbers or any(row.cell(i) in MISSING for i in row.filled)
        if has_data or not rows[later + 1].numbers:
            break
        if row.number == above.number + 1 and len(row.cells) <= len(above.cells):
            first = rows[index].number
            raise InputError(
                f"{place} {first} or {row.number} may be the header. "
                f"Use --skip-rows {first - 1} or --skip-rows {row.number - 1}."
            )
        index = later

    header = rows[index]
    numbers = {i for i in header.numbers if not re.fullmatch(r"(19|20)\d\d", header.cell(i))}
    below = rows[index + 1].numbers if index + 1 < len(rows) else set()
    if numbers & below or (numbers and index):
        raise InputError(
            f"{place} {header.number} has {header.cell(min(numbers))!r} where a column name "
            f"should be. Use --no-header if there is no header, or point to it with --skip-rows "
            f"({header.number - 1} takes this one)."
        )
    return index
