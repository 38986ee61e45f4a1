"""The ways in which a file spells numbers, booleans and missing values.

Each pattern means the same to Python, which tries it on a few rows, and to DuckDB, which
enforces it on all of them.
"""

import re
from dataclasses import dataclass
from functools import cache

from kmeans_sql.backends.duckdb.local import literal

# What DuckDB's trim() removes.
SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

ERRORS = frozenset({"#N/A", "#N/D", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"})
# These stand for NULL in any column.
_NULLS = ERRORS | {"", "NULL", "null", "\\N"}
# These do too, except in a column of text, where NA is Namibia.
MISSING = _NULLS | {"NA", "N/A", "n/a", "NaN", "nan", "None"}

UNIT = re.compile(r"(?:R|US)?\$|[€£¥₹%]")

_GAP = "[ \xa0\u202f]?"
_SIGN = "[-+−]?"


@dataclass(frozen=True)
class Spelling:
    """One way to write the values of a type.

    `conversion` is SQL that turns a match of `pattern` into text that casts to the type.
    `shortcut` is a cheap test in SQL for the commonest cells, and their own conversion.
    In all, `{cell}` is the text. `variant` tells apart spellings that can give one cell
    two meanings: it is the decimal mark, or the order of day and month.
    """

    sql_type: str
    pattern: str
    conversion: str = "{cell}"
    shortcut: tuple[str, str] | None = None
    variant: str | None = None

    @property
    def is_date(self) -> bool:
        """Whether the type is a date or a timestamp."""
        return self.sql_type.startswith(("DATE", "TIMESTAMP"))

    def matches(self, text: str) -> bool:
        """Whether the text is spelled in this way."""
        return re.fullmatch(self.pattern, text) is not None

    def value(self, cell: str, otherwise: str) -> str:
        """SQL for the cell's value, which is `otherwise` if it is spelled in another way."""
        text = f"CASE WHEN NOT {_is_one_of(cell, _NULLS)} THEN trim({cell}) END"
        if self is TEXT:
            return f"CASE WHEN {_PLAIN_TEXT.format(cell=cell)} THEN {cell} ELSE {text} END"
        missing = text if self.sql_type == "VARCHAR" else "NULL"
        rest = f"CASE WHEN {_is_one_of(cell, MISSING)} THEN {missing} ELSE {otherwise} END"
        # Outside a CASE, DuckDB would hoist the repeated trim() and run it on every cell.
        return f"CASE WHEN {cell} IS NOT NULL THEN COALESCE({self._attempts(cell)}, {rest}) END"

    def misfit(self, cell: str) -> str:
        """SQL that is true if the cell is spelled in another way."""
        failed = f"COALESCE({self._attempts(cell)}) IS NULL"
        # The first branch keeps DuckDB from a search for common parts that is slow on wide files.
        missing = _is_one_of(cell, MISSING)
        return f"CASE WHEN {cell} IS NULL THEN false WHEN {failed} THEN NOT {missing} END"

    def _attempts(self, cell: str) -> str:
        text = f"NULLIF(trim({cell}), '')" if self is EMPTY else f"trim({cell})"
        matches = f"regexp_full_match({text}, {literal(self.pattern)})"
        attempts = [(matches, self.conversion.format(cell=text))]
        if self.shortcut:
            test, value = self.shortcut
            attempts.insert(0, (test.format(cell=cell), value.format(cell=cell)))
        return ", ".join(
            f"CASE WHEN {test} THEN TRY_CAST({value} AS {self.sql_type}) END"
            for test, value in attempts
        )


def _is_one_of(cell: str, markers: frozenset[str]) -> str:
    pattern = "|".join(map(re.escape, sorted(markers)))
    return f"regexp_full_match(trim({cell}), {literal(pattern)})"


# ASCII that has no space at either end, and that does not start as a NULL does.
_PLAIN_TEXT = (
    "strlen({cell}) = length({cell}) AND {cell} >= '$' AND NOT suffix({cell}, ' ') "
    "AND {cell} <> 'NULL' AND {cell} <> 'null' AND {cell} <> '\\N'"
)

# DuckDB's own casts are too lenient to test with: they accept 007, 1_000 and 0x1F, and round
# 1.5 to an integer. The shortcuts rule those out at a fraction of a pattern's cost.
_PLAIN_INTEGER = ("TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell}", "{cell}")
_UNPADDED = (
    "({cell} >= '1' AND {cell} < ':' OR {cell} >= '-1' AND {cell} < '-:'"
    " OR starts_with({cell}, '0.') OR starts_with({cell}, '-0.')) AND NOT contains({cell}, '_')"
)
_PLAIN_FRACTIONS = {
    ".": (_UNPADDED, "{cell}"),
    ",": (
        _UNPADDED.replace("0.", "0,") + " AND NOT contains({cell}, '.')",
        "replace({cell}, ',', '.')",
    ),
}

TEXT = Spelling("VARCHAR", "(?s).*")
EMPTY = Spelling("VARCHAR", "")
BOOLEAN = Spelling(
    "BOOLEAN",
    "(?i)true|false|verdadeiro|falso",
    "CASE WHEN lower({cell}) LIKE 'f%' THEN 'false' ELSE 'true' END",
)
# A long number after a plus sign is a telephone number.
INTEGER = Spelling(
    "BIGINT", r"-?(?:0|[1-9][0-9]{0,18})|\+(?:0|[1-9][0-9]{0,5})", shortcut=_PLAIN_INTEGER
)
PADDED_INTEGER = Spelling("BIGINT", "[-+]?[0-9]+", shortcut=_PLAIN_INTEGER)
LONG_INTEGER = Spelling("DECIMAL(38, 0)", "-?(?:0|[1-9][0-9]{0,37})")
# Identifiers that a number would not give back: 007, +5511912345678, 12E3, (11).
CODE = Spelling("VARCHAR", r"[-+]?[0-9]+|[0-9]+[eE][0-9]+|\([0-9]+\)")


def _separators(mark: str | None) -> str:
    return " \xa0\u202f'’" + {".": ",", ",": ".", None: ""}[mark]


def _replaced(sql: str, changes: dict[str, str]) -> str:
    """SQL for nested replace() calls, which are several times faster than translate()."""
    for old, new in changes.items():
        sql = f"replace({sql}, {literal(old)}, '{new}')" if old else sql
    return sql


def _whole(mark: str | None, *, padded: bool) -> str:
    forms = [
        "[0-9]+" if padded else "0|[1-9][0-9]*",
        f"[1-9][0-9]{{0,2}}(?:[{_separators(mark)}][0-9]{{3}})+",
    ]
    if mark == ".":
        forms.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # Lakhs and crores.
    return f"(?:{'|'.join(forms)})"


@cache
def grouped_integer(mark: str | None) -> Spelling:
    """Whole numbers with the thousands separators that go with this decimal mark."""
    conversion = _replaced("{cell}", dict.fromkeys(_separators(mark), "") | {"−": "-"})
    return Spelling("BIGINT", "[-−]?" + _whole(mark, padded=False), conversion, variant=mark)


@cache
def number(mark: str | None, unit: str = "", *, padded: bool = False) -> Spelling:
    """Numbers with this decimal mark, or with no point or comma at all, and this unit."""
    digits = _whole(mark, padded=padded)
    if mark:
        digits = f"(?:{digits}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"

    if unit == "%":
        pattern = f"{_SIGN}{digits}{_GAP}%|0"
    elif unit:
        symbol = re.escape(unit)
        amount = f"(?:(?:{symbol} *{_GAP})?{digits}|{digits}{_GAP}{symbol})"
        pattern = rf"{_SIGN}{amount}|(?:{symbol} *{_GAP})?(?:{_SIGN}{digits}|\({digits}\))"
        pattern += rf"|\({amount}\)"
    else:
        pattern = rf"{_SIGN}(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))|\({digits}\)"
        pattern += f"|{digits}-"  # As SAP writes a negative number.

    signed = "CASE WHEN suffix({cell}, '-') THEN '-' || rtrim({cell}, '-') ELSE {cell} END"
    changes = dict.fromkeys([*_separators(mark), ")", unit], "") | {"−": "-", "(": "-"}
    conversion = _replaced(signed, changes | ({",": "."} if mark == "," else {}))
    if unit == "%":
        conversion += " || 'e-2'"
    shortcut = _PLAIN_FRACTIONS[mark] if mark and unit != "%" else None
    return Spelling("DOUBLE", pattern, conversion, shortcut, mark)


def is_number(text: str) -> bool:
    """Whether the text is a number under either decimal mark."""
    unit = UNIT.search(text)
    return any(character.isdigit() for character in text) and any(
        number(mark, unit[0] if unit else "", padded=True).matches(text) for mark in ".,"
    )
