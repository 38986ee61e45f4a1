"""Recognise a row of totals at the top or the bottom of a table."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import duckdb

from kmeans_sql.backends.duckdb.local import column_types, count_rows, identifier, literal

LABEL = re.compile(r"(?i)((grand |sub)?totals?( geral| general)?|totais|sum|soma|summe|gesamt):?")
_NUMBERS = ("BIGINT", "DOUBLE")


class Total(NamedTuple):
    """A first or last row that may be totals, and the `column` of its `label`, if it has one."""

    end: str
    is_certain: bool
    column: str | None = None
    label: str | None = None

    def note(self) -> str:
        """What became of the row, and why."""
        row = f"the {self.end} row, {self.label!r}" if self.label else f"the {self.end} row"
        if self.is_certain:
            return f"left out {row}, which is the sum of the others."
        if self.label:
            return f"kept {row}, as it is not the sum of the others."
        return f"kept {row}, which is the sum of the others. If it is a total, label it Total."


class _Sum(NamedTuple):
    """A row's number, and how many others in its column add up to it: none, if they do not."""

    value: float
    terms: int


def find_total(connection: duckdb.DuckDBPyConnection, table: str) -> Total | None:
    """The table's last or first row, if it may be the totals of the others."""
    types = column_types(connection, f"FROM {table}")
    numbers = [name for name, kind in types.items() if kind in _NUMBERS]
    count = count_rows(connection, f"FROM {table}")
    if not numbers or count < 3:
        return None
    values = ", ".join(
        identifier(name) + ("::DOUBLE" if name in numbers else "::VARCHAR") for name in types
    )

    def row_at(offset: int) -> dict[str, Any]:
        (row,) = connection.execute(
            f"SELECT {values} FROM (FROM {table} LIMIT 1 OFFSET {offset})"
        ).fetchall()
        return dict(zip(types, row, strict=True))

    last = row_at(count - 1)
    found = [
        _labelled(connection, table, last, "last") or _unlabelled(connection, table, last, count),
        _labelled(connection, table, row_at(0), "first"),
    ]
    return max(filter(None, found), key=lambda total: total.is_certain, default=None)


def _labelled(
    connection: duckdb.DuckDBPyConnection, table: str, row: Mapping[str, Any], end: str
) -> Total | None:
    for column, text in row.items():
        if isinstance(text, str) and LABEL.fullmatch(text):
            alike = f"FROM {table} WHERE {identifier(column)} = {literal(text)}"
            if count_rows(connection, alike) == 1:
                adds_up = any(each.terms > 1 for each in _sums(connection, table, row))
                return Total(end, adds_up, column, text)
    return None


def _unlabelled(
    connection: duckdb.DuckDBPyConnection, table: str, row: Mapping[str, Any], count: int
) -> Total | None:
    """A row of nothing but numbers. One sum of a few rows may be chance, so it takes three signs:
    each different sum is one, as are ten terms or more, and a gap where all others have a value."""
    if any(isinstance(value, str) for value in row.values()):
        return None
    sums = _sums(connection, table, row)
    right = [each for each in sums if each.terms > 2]
    if not right:
        return None
    signs = len({each.value for each in right}) - sum(not each.terms for each in sums)
    if any(each.terms >= 10 for each in right):
        signs += 1
    if any(
        count_rows(connection, f"FROM {table} WHERE {identifier(name)} IS NOT NULL") == count - 1
        for name, value in row.items()
        if value is None
    ):
        signs += 1
    return Total("last", signs >= 3) if signs >= 2 else None


def _sums(connection: duckdb.DuckDBPyConnection, table: str, row: Mapping[str, Any]) -> list[_Sum]:
    numbers = {name: value for name, value in row.items() if isinstance(value, float) and value}
    if not numbers:
        return []
    columns = [identifier(name) for name in numbers]
    (totals,) = connection.execute(
        f"SELECT sum(COLUMNS(*)::DOUBLE) FROM (SELECT {', '.join(columns)} FROM {table})"
    ).fetchall()
    sums = []
    for column, value, total in zip(columns, numbers.values(), totals, strict=True):
        # The tolerance allows for cells that were rounded when the file was saved.
        adds_up = math.isclose(value, total - value, rel_tol=1e-4)
        terms = count_rows(connection, f"FROM {table} WHERE {column} <> 0") - 1 if adds_up else 0
        sums.append(_Sum(value, terms))
    return sums
