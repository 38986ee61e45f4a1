"""Decide a column's type from the cells seen so far."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from kmeans_sql.errors import InputError
from kmeans_sql.files import dates, spellings
from kmeans_sql.files.spellings import Spelling

#: Numbered items such as 1.10, as opposed to measurements, some of which are 1.0 or 1.05.
OUTLINE = r"[0-9]+(?:\.[1-9][0-9]*)?"
_LIST = re.compile(r"0|[1-9][0-9]*(?:,[1-9][0-9]*)*")


class Column:
    """The evidence about one column: some of its cells, and the spellings that failed on it.

    A `numeric` column is wanted as numbers, so 007 in it is 7 and not a code. It may be dates too.
    A `dated` column must be dates. `date_format` is the value of --date-format.
    """

    def __init__(
        self,
        position: int,
        name: str,
        cells: Iterable[str],
        *,
        decimal: str | None = None,
        numeric: bool = False,
        dated: bool = False,
        date_format: str | None = None,
    ) -> None:
        self.position = position
        self.name = name
        self.numeric = numeric
        self.dated = dated
        self.date_format = date_format
        self.marks = decimal or ".,"
        stripped = dict.fromkeys(cell.strip(spellings.SPACES) for cell in cells)
        self.values = [value for value in stripped if value not in spellings.MISSING]
        self._refuted: dict[Spelling, str] = {}

    def refute(self, spelling: Spelling, cell: str) -> None:
        """Record a cell that the spelling cannot read."""
        self._refuted[spelling] = cell.strip(spellings.SPACES)
        self.values.append(self._refuted[spelling])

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

    def refusal(self, locate: Callable[["Column", str], str]) -> str:
        """The message for a column that must be numbers or dates, and is not."""
        if problem := self.date_problem():
            value, rest = problem
            return f"{locate(self, value)}: {value[:60]!r} in {self.name} {rest}."
        numbers = (each for each in self._numbers() if each.sql_type == "DOUBLE")
        commas = [value for value in self.values if "," in value]
        value = (min(map(self._misfits, numbers), key=len) or commas or self.values[-1:])[0]
        fix = (
            f"Correct that cell, or give --null {value[:60]!r} if it stands for a missing value. "
            "A column of categories in --cols needs --categorical."
        )
        if spellings.is_number(value):
            fix = "Write the column's numbers in one way, and check --decimal."
        return (
            f"{locate(self, value)}: cannot read {value[:60]!r} in {self.name} as a number. {fix}"
        )

    def date_problem(self) -> tuple[str, str] | None:
        """If this column of text should be dates, the value to blame and what to do about it."""
        if not self.values:
            return None
        contenders = self.contenders()
        if len(contenders) > 1 and contenders[0].is_date:
            value = max(self.values, key=len)
            return value, f"may be day first or month first. Use {_format_options(value)}"
        misfits = min(map(self._misfits, self._dates()), key=len)
        value = (misfits or self.values)[0]
        if misfits and 2 * len(misfits) <= len(set(self.values)):
            fix = "Check --date-format, correct" if self.date_format else "Correct"
            return value, (
                f"is not a date like the others. {fix} that cell, or give --null {value[:60]!r} "
                "if it stands for no date"
            )
        look_like_dates = all(map(dates.likely_formats, self.values))
        if not self.dated and (spellings.is_number(value) or not look_like_dates):
            return None
        return value, f"is not read as a date. Use {_format_options(value)}"

    def number_problem(self) -> tuple[str, str] | None:
        """The same, if a user would expect numbers."""
        others = [value for value in self.values if not spellings.is_number(value)]
        codes = any(re.match(r"0\d|\+", value) for value in self.values)
        if 0 < len(others) < len(self.values) / 2 and not codes:
            return others[0], "is not a number"
        if [each.variant for each in self.contenders()] == [","]:
            value = next(value for value in self.values if "," in value)
            return value, "may be a list. Use --decimal , if it is a number"
        return None

    def _misfits(self, spelling: Spelling) -> list[str]:
        refuting = self._refuted.get(spelling)
        values = dict.fromkeys(self.values)
        return [value for value in values if value == refuting or not spelling.matches(value)]

    def _candidates(self) -> Iterator[Spelling]:
        # A column that is wanted as numbers or dates has that type even with no value in it.
        if self.dated:
            yield from self._dates()
            return
        if self.values or not self.numeric:
            yield spellings.EMPTY
            yield spellings.BOOLEAN
            yield from self._before_numbers()
        yield from self._numbers()
        yield from dates.usual(self.date_format, demanded=False)

    def _dates(self) -> list[Spelling]:
        return [*self._before_numbers(), *dates.usual(self.date_format, demanded=self.dated)]

    def _before_numbers(self) -> Sequence[Spelling]:
        """The dates that win over numbers. In a column wanted as numbers, only a format does."""
        if self.date_format and self.date_format not in dates.SERIALS:
            return [dates.formatted(self.date_format)]
        if self.numeric and not self.dated:
            return []
        return dates.SERIALS[self.date_format] if self.date_format else [dates.DIGITS]

    def _numbers(self) -> Iterator[Spelling]:
        yield spellings.PADDED_INTEGER if self.numeric else spellings.INTEGER
        yield spellings.LONG_INTEGER
        if not self.numeric:
            yield spellings.CODE
        yield from map(spellings.grouped_integer, (None, *self.marks))
        units = (found[0] for value in self.values if (found := spellings.UNIT.search(value)))
        unit = next(units, "")
        for mark in (None, *self.marks):
            yield spellings.number(mark, unit, padded=self.numeric)


def _format_options(value: str) -> str:
    options = [f"--date-format {each!r}" for each in dates.likely_formats(value)]
    return " or ".join(options) or "--date-format with the format of strptime, such as '%d/%m/%Y'"


def decimal_mark(
    columns: Sequence[Column], locate: Callable[[Column, str], str], *, comma_separated: bool
) -> str:
    """The one decimal mark of a file. A column that shows it settles 1.234 in the others."""
    proofs: dict[str, tuple[Column, str]] = {}
    doubts: list[tuple[Column, str]] = []
    may_be_lists = comma_separated
    for column in columns:
        marks = [each.variant for each in column.contenders() if each.variant in (".", ",")]
        marked = [(column, value) for value in column.values if "." in value or "," in value]
        if len(marks) == 2:
            doubts += marked
        elif marks and marked:
            proofs.setdefault(marks[0], marked[0])
            if marks == [","] and not all(map(_LIST.fullmatch, column.values)):
                may_be_lists = False

    # Between commas, a quoted "1,2" is too weak a sign to turn another column's 1.250 into 1250.
    if may_be_lists and ("." in proofs or any("." in value for _, value in doubts)):
        return "."
    fix = "Say which is the decimal mark: --decimal . or --decimal ,"
    if len(proofs) == 2:
        (first, one), (second, other) = proofs.values()
        raise InputError(
            f"{locate(first, one)}: {first.name} has {one!r}, but {second.name} has "
            f"{other!r}. {fix}"
        )
    if proofs:
        return next(iter(proofs))
    if not doubts or comma_separated:
        return "."
    column, value = doubts[0]
    raise InputError(
        f"{locate(column, value)}: {value!r} in {column.name} may be a fraction or thousands. {fix}"
    )
