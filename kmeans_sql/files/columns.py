"""Decide a column's type from the cells seen so far."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from kmeans_sql.errors import InputError
from kmeans_sql.files import spellings
from kmeans_sql.files.spellings import Spelling


class Column:
    """The evidence about one column: some of its cells, and the spellings that failed on it.

    A `numeric` column is wanted as numbers, so 007 in it is 7 and not a code.
    """

    def __init__(
        self,
        position: int,
        name: str,
        cells: Iterable[str],
        *,
        decimal: str | None = None,
        numeric: bool = False,
    ) -> None:
        self.position = position
        self.name = name
        self.numeric = numeric
        self.marks = decimal or ".,"
        stripped = dict.fromkeys(cell.strip(spellings.SPACES) for cell in cells)
        self.values = [value for value in stripped if value not in spellings.MISSING]
        self._refuted: set[Spelling] = set()

    def refute(self, spelling: Spelling, cell: str) -> None:
        """Record a cell that the spelling cannot read."""
        self._refuted.add(spelling)
        self.values.append(cell.strip(spellings.SPACES))

    def contenders(self) -> list[Spelling]:
        """The narrowest spelling that fits, or two that fit and disagree about the values."""
        fitting = (
            spelling
            for spelling in self._candidates()
            if spelling not in self._refuted and all(map(spelling.matches, self.values))
        )
        best = next(fitting, spellings.TEXT)
        if best.variant is None:
            return [best]
        return [best, *islice((each for each in fitting if each.variant != best.variant), 1)]

    def first_misfit(self) -> str:
        """The value that is most to blame for the column not being numbers."""
        misfits = (
            [value for value in self.values if not spelling.matches(value)]
            for spelling in self._candidates()
            if spelling.sql_type == "DOUBLE"
        )
        return (min(misfits, key=len) or self.values[-1:])[0]

    def why_text(self) -> str | None:
        """The reason, if a user would expect this column of text to be dates or numbers."""
        if len(self.contenders()) > 1:
            return (
                f"{self.values[0]!r} may be day first or month first. Write its dates as YYYY-MM-DD"
            )
        others = [value for value in self.values if not spellings.is_number(value)]
        codes = any(re.match(r"0\d|\+", value) for value in self.values)
        if 0 < len(others) < len(self.values) / 2 and not codes:
            return f"{others[0][:60]!r} is not a number"
        return None

    def _candidates(self) -> Iterator[Spelling]:
        # A column that is wanted as numbers is one of numbers even with no value in it.
        if self.values or not self.numeric:
            yield spellings.EMPTY
            yield spellings.BOOLEAN
        yield spellings.PADDED_INTEGER if self.numeric else spellings.INTEGER
        yield spellings.LONG_INTEGER
        if not self.numeric:
            yield spellings.CODE
        yield from map(spellings.grouped_integer, (None, *self.marks))
        units = (found[0] for value in self.values if (found := spellings.UNIT.search(value)))
        unit = next(units, "")
        for mark in (None, *self.marks):
            yield spellings.number(mark, unit, padded=self.numeric)
        if not self.numeric:
            yield from spellings.DATES


def decimal_mark(
    columns: Sequence[Column], locate: Callable[[Column, str], str], *, comma_separated: bool
) -> str:
    """The one decimal mark of a file. A column that shows it settles 1.234 in the others."""
    proofs: dict[str, tuple[Column, str]] = {}
    doubts: list[tuple[Column, str]] = []
    for column in columns:
        marks = [each.variant for each in column.contenders() if each.variant in (".", ",")]
        marked = [(column, value) for value in column.values if "." in value or "," in value]
        if len(marks) == 2:
            doubts += marked
        elif marks and marked:
            proofs.setdefault(marks[0], marked[0])

    fix = "Say which is the decimal mark: --decimal . or --decimal ,"
    if len(proofs) == 2:
        (first, one), (second, other) = proofs.values()
        raise InputError(
            f"{locate(first, one)}: {first.name} has {one!r}, but {second.name} has "
            f"{other!r}. {fix}"
        )
    if proofs:
        return next(iter(proofs))
    if not doubts or (comma_separated and any("." in value for _, value in doubts)):
        return "."
    column, value = doubts[0]
    raise InputError(
        f"{locate(column, value)}: {value!r} in {column.name} may be a fraction or thousands. {fix}"
    )
