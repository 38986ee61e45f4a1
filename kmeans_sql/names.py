"""Matching the names that users type to the names that exist."""

import csv
import difflib
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from kmeans_sql.errors import InputError


def find(name: str, candidates: Collection[str]) -> str | None:
    """The exact spelling, else the one candidate that differs only in case."""
    if name in candidates:
        return name
    alike = {candidate for candidate in candidates if candidate.lower() == name.lower()}
    return alike.pop() if len(alike) == 1 else None


def match(name: str, candidates: Collection[str], what: str, place: str = "") -> str:
    """Like `find`, but no match is an error that lists the near misses."""
    found = find(name, candidates)
    if found is None:
        raise unknown(name, candidates, what, place)
    return found


def is_pattern(name: str) -> bool:
    """Whether a name has a *, which stands for any characters, or a ?, which stands for one."""
    return "*" in name or "?" in name


def matching(pattern: str, candidates: Iterable[str]) -> list[str]:
    """The candidates that a pattern stands for, in any case."""
    plain = pattern.lower().replace("[", "[[]")
    return [candidate for candidate in candidates if fnmatchcase(candidate.lower(), plain)]


def unknown(name: str, candidates: Collection[str], what: str, place: str = "") -> InputError:
    """The error for a name that matches none of the candidates."""
    close = difflib.get_close_matches(name.lower(), {c.lower() for c in candidates})
    near = [c for spelling in close for c in candidates if c.lower() == spelling]
    message = f"There is no {what} {name}{f' in {place}' if place else ''}."
    if near:
        message += f" Did you mean {' or '.join(near)}?"
    elif candidates:
        message += f" Found: {some(candidates)}."
    return InputError(message)


def some(candidates: Iterable[str]) -> str:
    """The first few names, for a message."""
    shown = list(candidates)
    return ", ".join(shown[:12]) + (", ..." if len(shown) > 12 else "")


def natural(text: str) -> str:
    """A key that sorts text with 9 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def split(line: str, delimiter: str = ",") -> tuple[str, ...]:
    """Read one CSV line, so that double quotes protect the delimiter."""
    try:
        return tuple(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), ()))
    except csv.Error as error:
        raise InputError(f"Cannot read the list {line!r}: {error}.") from None


def join(parts: Iterable[str], delimiter: str = ",") -> str:
    """The inverse of `split`."""
    special = {delimiter, '"'}
    return delimiter.join(
        '"' + part.replace('"', '""') + '"' if special & set(part) or part[:1] == " " else part
        for part in parts
    )


def dotted(parts: Iterable[str]) -> str:
    """Join the parts of a name as a user would type it."""
    return join(parts, ".")


def beside(columns: Iterable[str], reserved: Collection[str]) -> dict[str, str]:
    """Output names for source columns: one that clashes gets the prefix `source_`."""
    columns = list(columns)
    taken = {name.lower() for name in (*columns, *reserved)}
    names = {}
    for column in columns:
        name = column
        if column.lower() in reserved:
            while name.lower() in taken:
                name = f"source_{name}"
            taken.add(name.lower())
        names[column] = name
    return names


def numbered(prefix: str, count: int) -> list[str]:
    """Generated column names, such as x1, x2, x3."""
    return [f"{prefix}{index}" for index in range(1, count + 1)]
