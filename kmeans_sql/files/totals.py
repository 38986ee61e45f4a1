"""Recognise the row of totals under a spreadsheet's table, which would become a cluster."""

import math
import re
from typing import NamedTuple

import duckdb

from kmeans_sql.files.local import column_types, count_rows
from kmeans_sql.files.quoting import identifier, literal

_LABEL = re.compile(r"(?i)((grand |sub)?totals?( geral| general)?|totais|sum|soma|summe|gesamt):?")
_NUMBERS = ("BIGINT", "DOUBLE")


class Total(NamedTuple):
    """A last row whose `column` has a label such as Total."""

    column: str
    label: str
    adds_up: bool


def find_total(connection: duckdb.DuckDBPyConnection, table: str) -> Total | None:
    described = column_types(connection, f"FROM {table}").items()
    texts = [name for name, kind in described if kind == "VARCHAR"]
    numbers = [identifier(name) for name, kind in described if kind in _NUMBERS]
    if not texts or not numbers:
        return None
    count = count_rows(connection, f"FROM {table}")
    if count < 3:
        return None
    (last,) = connection.execute(
        f"SELECT {', '.join(map(identifier, texts))} FROM {table} OFFSET {count - 1}"
    ).fetchall()
    for column, text in zip(texts, last, strict=True):
        if text is not None and _LABEL.fullmatch(text):
            is_total = f"{identifier(column)} IS NOT DISTINCT FROM {literal(text)}"
            break
    else:
        return None

    sums = ", ".join(f"sum({number}::DOUBLE)" for number in numbers)
    groups = connection.execute(
        f"SELECT count(*), {sums} FROM {table} GROUP BY {is_total} ORDER BY {is_total} DESC"
    ).fetchall()
    if groups[0][0] > 1:
        return None
    # The tolerance allows for cells that were rounded when the file was saved.
    adds_up = any(
        total and rest and math.isclose(total, rest, rel_tol=1e-4)
        for total, rest in zip(groups[0][1:], groups[1][1:], strict=True)
    )
    return Total(column, text, adds_up)
