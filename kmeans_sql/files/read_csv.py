"""Read delimited text."""

import codecs
import csv
import gzip
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from io import TextIOWrapper
from itertools import islice
from pathlib import Path

import duckdb

from kmeans_sql.backends.duckdb.local import scan_csv, scan_rows, temporary_file
from kmeans_sql.errors import InputError
from kmeans_sql.files.footnotes import may_be_footnote, without_footnotes
from kmeans_sql.files.grid import SAMPLE_ROWS, Grid, Row
from kmeans_sql.files.spellings import is_number
from kmeans_sql.files.typed_table import Target, TypedTable
from kmeans_sql.options import FileOptions

# The comma comes last because it loses a tie: it is the one that also occurs within values.
_DELIMITERS = "\t;|,"
#: As long as the longest line that DuckDB reads. The csv module would stop at 131,072.
_LONGEST_CELL = 2_000_000
_TAIL_BYTES = 65_536
_NAME_IT = "Name its encoding, such as --encoding cp1252 (Excel on Windows) or --encoding utf-16."


def read_csv(target: Target, path: Path, options: FileOptions) -> list[str]:
    """Create the target from the file, and return notes for the user."""
    options.refuse("CSV", "sheet")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    try:
        with _as_utf8(path, options.encoding) as plain:
            return _read(target, plain, path.name, options)
    except UnicodeError:
        encoding = options.encoding or "utf-8"
        raise InputError(f"{path.name} is not {encoding} text. {_NAME_IT}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path.name} is cut short or is not gzip. Copy it again.") from None


@contextmanager
def _as_utf8(path: Path, encoding: str | None) -> Iterator[Path]:
    """The file, or a copy of it that is unpacked and in UTF-8, as DuckDB reads it."""
    is_packed = path.suffix.lower() == ".gz"
    with gzip.open(path) if is_packed else path.open("rb") as file:
        if encoding is None and file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            encoding = "utf-16"
        if encoding is None and not is_packed:
            yield path
            return
        file.seek(0)
        try:
            text = TextIOWrapper(file, encoding or "utf-8", newline="")
        except LookupError:
            raise InputError(f"There is no text encoding named {encoding!r}. {_NAME_IT}") from None
        with text, temporary_file("rows.csv") as plain:
            with plain.open("w", encoding="utf-8", newline="") as copy:
                shutil.copyfileobj(text, copy)
            yield plain


def _read(target: Target, path: Path, label: str, options: FileOptions) -> list[str]:
    lines = partial(_lines, path)
    skip = options.skip_rows or 0
    delimiter = _delimiter(list(islice(lines(), skip, skip + SAMPLE_ROWS)))
    grid = Grid.find(label, "line", lambda: _rows(label, lines(), delimiter, skip), options)
    if may_be_footnote(_last_line(path, delimiter), grid.header):
        grid = without_footnotes(grid)
    width = len(grid.header.cells)

    def create(cells: str) -> list[str]:
        return TypedTable(target, grid, cells, options, comma_separated=delimiter == ",").create()

    # DuckDB parses a regular file itself, on all cores. For one that it rejects, such as one
    # with mixed line endings, the csv module either copes or names the line at fault.
    top = grid.header if grid.has_header else grid.sample[0]
    if grid.end is None and _has_plain_top(lines(), top):
        with suppress(duckdb.InvalidInputException):
            above = top.number - 1
            return create(
                scan_csv(path, width, header=grid.has_header, delim=delimiter, skip=above)
            )
    with scan_rows(_rectangular(grid), width) as cells:
        return create(cells)


def _last_line(path: Path, delimiter: str) -> Row:
    """Roughly the last row, without reading those before it: a quoted line break is not seen."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = file.read().decode(errors="replace").rstrip(f'\r\n "{delimiter}')
    return Row(0, next(csv.reader(tail.splitlines()[-1:], delimiter=delimiter), []))


def _has_plain_top(lines: Iterator[str], header: Row) -> bool:
    """Whether DuckDB finds the first row. It takes the first line break for that of all lines,
    even a quoted one, and reads no row at all if the header ends in another."""
    top = list(islice(lines, header.number))
    endings = {line[len(line.rstrip("\r\n")) :] for line in top}
    one_line = {"\r", "\n"}.isdisjoint("".join(header.cells))
    return len(endings) == 1 and one_line and '"' not in "".join(top[:-1])


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        first = file.readline()
        if "\0" in first:
            raise UnicodeError
        yield first
        yield from file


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
    model = f"the header on line {grid.header.number}" if grid.has_header else "the first row"
    for row in grid.body():
        if len(row.cells) == width:
            yield row.cells
        elif filled := row.filled:
            if len(row.cells) < named or filled[-1] >= width:
                raise InputError(
                    f"{grid.place(row.number)} has {len(row.cells)} "
                    f"{'cell' if len(row.cells) == 1 else 'cells'}, but {model} has {named}. "
                    "Correct or delete that line, or pass over a title with --skip-rows."
                )
            yield [row.cell(position) for position in range(width)]
