"""Recognise the notes below a table, such as its source."""

import re
from collections import deque
from dataclasses import replace

from kmeans_sql.files.grid import SAMPLE_ROWS, Grid, Row
from kmeans_sql.files.spellings import MISSING, is_number
from kmeans_sql.files.totals import LABEL

_MARKED = re.compile(
    r"(?i)\*+(\w+ \w+)? |# |\(\d+ rows?\b|(sources?|fontes?|fuentes?|quelle|not[ae]s?|obs\.?) ?:"
    r"|(generated|exported|printed)(:| on | by | at )"
)


def may_be_footnote(row: Row, header: Row) -> bool:
    """Whether the row has the shape of a note: words at the left, and little else."""
    filled = row.filled
    if not filled or len(filled) >= len(header.filled) or filled[0] > header.filled[0]:
        return False
    text = row.cell(filled[0])
    if _MARKED.match(text):
        # A comma may cut a note into cells, but numbers in a row of full width are data.
        return not row.numbers or len(row.cells) < len(header.cells)
    return len(filled) == 1 and text not in MISSING and any(map(str.isalpha, text))


def without_footnotes(grid: Grid) -> Grid:
    """The grid, ending above any notes. This reads all of its rows."""
    last = deque((row for row in grid.body() if any(row.cells)), SAMPLE_ROWS)
    rows = [row for row in last if row.filled]
    start = len(rows)
    while start > 1 and may_be_footnote(rows[start - 1], grid.header):
        start -= 1
    for index in range(start, len(rows)):
        if _begins_notes(grid, rows[:index], rows[index]):
            end = rows[index].number
            notes = [
                f"{grid.place(row.number)}: left out the note {_text(row)[:60]!r}."
                for row in rows[index:]
            ]
            sample = [row for row in grid.sample if row.number < end]
            return replace(grid, end=end, sample=sample, notes=[*grid.notes, *notes])
    return grid


def _begins_notes(grid: Grid, above: list[Row], row: Row) -> bool:
    """Tell a note from a row that has a name and no values."""
    text = _text(row)
    cells = [each.cell(row.filled[0]) for each in above]
    if _MARKED.match(text):
        return not any(map(_MARKED.match, cells))
    is_short = len(row.cells) <= grid.header.filled[-1]
    follows_gap = row.number > above[-1].number + 1
    totals = [each for each in above if any(LABEL.fullmatch(cell.strip()) for cell in each.cells)]
    is_wordy = len(text.split()) > max(1, *(len(cell.split()) for cell in cells))
    stands_out = is_wordy or all(map(is_number, cells))
    return totals == above[-1:] or (stands_out and (is_short or follows_gap))


def _text(row: Row) -> str:
    return " ".join(map(row.cell, row.filled))
