"""Readers of option values. Each takes the text of the CLI or a Python or TOML value.

A reader raises ValueError with what it expected; the caller adds the option's name.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from kmeans_sql.names import split

Reader = Callable[[Any], Any]
#: A pandas, Polars or Arrow table. None of those libraries need be installed.
Frame = Any
File = str | os.PathLike[str]
#: Python reads bytes of the command line that are not valid text as surrogates.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def text(value: Any) -> str:
    """Read text that is not blank, and that every engine can store."""
    if not isinstance(value, str) or not value.strip() or _UNSTORABLE.search(value):
        raise ValueError("some text")
    return value


def names(value: Any) -> tuple[str, ...]:
    """Read a list, or names separated by commas."""
    items = split(value) if isinstance(value, str) else value
    if not isinstance(items, Iterable):
        raise ValueError("a list such as a,b")
    found = tuple(text(item) for item in items)
    if len(set(found)) < len(found):
        raise ValueError("a list with no name twice")
    return found


def path(value: File) -> Path:
    """Read a path. Path.expanduser would fail on a name such as ~$book.xlsx."""
    return Path(os.path.expanduser(value))  # noqa: PTH111


def is_frame(value: object) -> bool:
    """Whether a value is a table of pandas, Polars or Arrow."""
    return any(
        kind.__module__.partition(".")[0] in ("pandas", "polars", "pyarrow")
        and kind.__name__ in ("DataFrame", "LazyFrame", "Table", "RecordBatch")
        for kind in type(value).__mro__
    )


def number(low: float, high: float = math.inf) -> Callable[[Any], float]:
    """Make a reader of numbers in a range."""

    def read(value: Any) -> float:
        found = _finite(value)
        if found is None or not low <= found <= high:
            raise ValueError(f"a number {_bounds(low, high)}")
        return found

    return read


def whole(low: int, high: float = math.inf) -> Callable[[Any], int]:
    """Make a reader of whole numbers in a range."""

    def read(value: Any) -> int:
        if not str(value).strip().isdecimal() or not low <= int(value) <= high:
            raise ValueError(f"a whole number {_bounds(low, high)}")
        return int(value)

    return read


def one_of(*choices: str) -> Callable[[Any], str]:
    """Make a reader of these words, in any case."""

    def read(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value).lower()

    return read


def or_auto(reader: Reader) -> Reader:
    """Extend a reader with the word `auto`."""
    return lambda value: "auto" if value == "auto" else reader(value)


def factor(value: Any) -> float | str:
    """Read a factor. Infinity stays a word, since JSON has none."""
    if str(value).lower() in ("inf", "infinity"):
        return "inf"
    if (found := _finite(value)) is None or found < 1:
        raise ValueError("a factor of at least 1, or inf")
    return found


def metric(value: Any) -> str:
    """Read the name of a distance, with any power."""
    name, colon, power = str(value).lower().partition(":")
    if name == "minkowski" and 1 <= (_finite(power) or 0) <= 10:
        return f"{name}:{float(power):g}"
    if name in ("euclidean", "manhattan", "cosine") and not colon:
        return name
    raise ValueError("euclidean, manhattan, cosine or minkowski:P with P from 1 to 10")


def points(value: Any) -> tuple[tuple[str, ...], ...]:
    """Read centres, as lists or as "1,2;3,4"."""
    rows = value.split(";") if isinstance(value, str) else value
    try:
        found = tuple(
            tuple(str(item).strip() for item in (split(row) if isinstance(row, str) else row))
            for row in rows
        )
    except TypeError:
        found = ()
    if not found or not all(found):
        raise ValueError('points such as "15,400;30,500"')
    return found


def rankings(value: Any) -> dict[str, tuple[str, ...]]:
    """Read each column's levels in their order, as a mapping or as "size=S,M,L"."""
    if not isinstance(value, Mapping):
        entries = [value] if isinstance(value, str) else names(value)
        value = dict(entry.partition("=")[::2] for entry in entries)
        if len(value) < len(entries):
            raise ValueError("each column once")
    found = {text(column): names(levels) for column, levels in value.items()}
    if any(len(levels) < 2 for levels in found.values()):
        raise ValueError("a column and its levels, such as size=S,M,L")
    return found


def weights(value: Any) -> dict[str, float]:
    """Read each column's weight, as a mapping or as "spend=3"."""
    if not isinstance(value, Mapping):
        given = [value] if isinstance(value, str) else names(value)
        entries = [entry for line in given for entry in split(line)]
        value = dict(entry.rpartition("=")[::2] for entry in entries)
        if len(value) < len(entries):
            raise ValueError("each column once")
    try:
        return {text(column): number(1e-6, 1e6)(weight) for column, weight in value.items()}
    except ValueError:
        raise ValueError("a column and a weight from 0.000001 to 1000000, as in spend=3") from None


def top(value: Any) -> int | float:
    """Read a number of rows, or a percentage of them as a fraction."""
    percentage = str(value).strip().endswith("%")
    found = _finite(str(value).strip().removesuffix("%")) or 0.0
    if not (0 < found <= 100 if percentage else 1 <= found < 1e12 and found.is_integer()):
        raise ValueError("a number of rows such as 20, or a share such as 1%")
    return found / 100 if percentage else int(found)


def window(value: Any) -> int:
    """Read a length of time in whole days."""
    try:
        return whole(1, 100_000)(str(value).lower().removesuffix("d"))
    except ValueError:
        raise ValueError("a number of days, such as 365d") from None


def zone(value: Any) -> str:
    """Read the name of a time zone. Engines disagree on which way an offset points."""
    if re.match(r"(?i)\s*(UTC|GMT)?[-+]?\d", text(value)):
        raise ValueError("the name of a time zone, such as Europe/Lisbon")
    return str(value)


def seconds(value: Any) -> float:
    """Read a time limit."""
    return number(0.001, 1e6)(value)


def days(value: Any) -> int | str:
    """Read a number of days. No limit is the word inf, as for a factor."""
    if str(value).lower() in ("inf", "infinity"):
        return "inf"
    try:
        return whole(0, 100_000)(value)
    except ValueError:
        raise ValueError("a whole number of days up to 100000, or inf") from None


def today() -> date:
    """Today's date in UTC."""
    return datetime.now(UTC).date()


def day(value: Any) -> date:
    """Read a date, or the word today."""
    if value == "today":
        return today()
    try:
        return datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise ValueError("a date such as 2024-12-31, or today") from None


def past_day(value: Any) -> date:
    """Read a date that is not in the future."""
    if (found := day(value)) > today():
        raise ValueError(f"a date up to today, which in UTC is {today()}")
    return found


def _finite(value: Any) -> float | None:
    try:
        found = float(str(value))
    except ValueError:
        return None
    return found if math.isfinite(found) else None


def _bounds(low: float, high: float) -> str:
    return f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
