"""Read delimited text."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from kmeans_sql.backends.duckdb.local import scan_csv, scan_rows
from kmeans_sql.errors import InputError
from kmeans_sql.files.grid import SAMPLE_ROWS, Grid, Row
from kmeans_sql.files.spellings import is_number
from kmeans_sql.files.typed_table import Target, TypedTable
from kmeans_sql.options import FileOptions

# The comma comes last because it loses a tie: it is the one that also occurs within values.
_DELIMITERS = "\t;|,"
#: As long as the longest line that DuckDB reads. The csv module would stop at 131,072.
_LONGEST_CELL = 2_000_000


def read_csv(target: Target, path: Path, options: FileOptions) -> list[str]:
    """Create the target from the file, and return notes for the user."""
    options.refuse("CSV", "sheet")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines = partial(_lines, path, options.encoding or "utf-8")
    skip = options.skip_rows or 0
    delimiter = _delimiter(list(islice(lines(), skip, skip + SAMPLE_ROWS)))
    grid = Grid.find(
        path.name, "line", lambda: _rows(path.name, lines(), delimiter, skip), options.skip_rows
    )
    width = len(grid.header.cells)

    def create(cells: str) -> list[str]:
        table = TypedTable(target, grid, cells, options.decimal, comma_separated=delimiter == ",")
        return table.create()

    # DuckDB parses a regular file itself, on all cores. For one that it rejects, such as one
    # with mixed line endings, the csv module either copes or names the line at fault.
    if options.encoding is None and _has_plain_top(lines(), grid.header):
        with suppress(duckdb.InvalidInputException):
            above = grid.header.number - 1
            return create(scan_csv(path, width, header=True, delim=delimiter, skip=above))
    with scan_rows(_rectangular(grid), width) as cells:
        return create(cells)


def _has_plain_top(lines: Iterator[str], header: Row) -> bool:
    """Whether DuckDB finds the first row. It takes the first line break for that of all lines,
    even a quoted one, and reads no row at all if the header ends in another."""
    top = list(islice(lines, header.number))
    endings = {line[len(line.rstrip("\r\n")) :] for line in top}
    one_line = {"\r", "\n"}.isdisjoint("".join(header.cells))
    return len(endings) == 1 and one_line and '"' not in "".join(top[:-1])


def _lines(path: Path, encoding: str) -> Iterator[str]:
    fix = "Name its encoding, such as --encoding cp1252 (Excel on Windows) or --encoding utf-16."
    try:
        with path.open(encoding=encoding, newline="") as file:
            first = file.readline().removeprefix("\ufeff")
            if "\0" in first:
                raise InputError(f"{path.name} is not {encoding} text. {fix}")
            yield first
            yield from file
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding} text. {fix}") from None
    except LookupError:
        raise InputError(f"There is no text encoding named {encoding!r}. {fix}") from None


def _delimiter(lines: Sequence[str]) -> str:
    """The delimiter that cuts the most lines into the same number of cells."""

    def regularity(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                if len(cells) > 1:
                    widths[len(cells)] += 1
        return max(widths.values(), default=0)

    filled = [line.strip() for line in lines if line.strip()]
    if filled and "," not in filled[0] and all(map(is_number, filled[1:])) and filled[1:]:
        return max(_DELIMITERS[:-1], key=regularity)  # One column, perhaps with decimal commas.
    best = max(_DELIMITERS, key=regularity)
    return best if regularity(best) else ","


def _rows(label: str, lines: Iterator[str], delimiter: str, skip: int) -> Iterator[Row]:
    reader = csv.reader(
        islice(lines, skip, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = skip + 1
    try:
        for cells in reader:
            yield Row(number, cells)
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{label}, line {number}: the quotes do not pair up, or a cell is too long ({error}). "
            'Close the quoted value, and write a quote within it as "".'
        ) from None


def _rectangular(grid: Grid) -> Iterator[Sequence[str]]:
    """The body, with only empty cells added or removed to give each row the header's width."""
    width = len(grid.header.cells)
    named = grid.header.filled[-1] + 1
    for row in grid.body():
        if len(row.cells) == width:
            yield row.cells
        elif filled := row.filled:
            if len(row.cells) < named or filled[-1] >= width:
                raise InputError(
                    f"{grid.place(row.number)} has {len(row.cells)} "
                    f"{'cell' if len(row.cells) == 1 else 'cells'}, but the header on line "
                    f"{grid.header.number} has {named}. Correct or delete that line, or point to "
                    "the header with --skip-rows."
                )
            yield [row.cell(position) for position in range(width)]
