"""Recognise the row of totals under a spreadsheet's table, which would become a cluster."""

import math
import re

from kmeans_sql.files.local import column_types, count_rows
from kmeans_sql.files.quoting import identifier, literal
from kmeans_sql.files.typed_table import Target

_LABEL = re.compile(r"(?i)((grand |sub)?totals?( geral| general)?|totais|sum|soma|summe|gesamt):?")
_NUMBERS = ("BIGINT", "DOUBLE")


def remove_totals(target: Target, label: str) -> list[str]:
    """Delete the last row if it is labelled as a total and adds up. Return notes for the user."""
    connection, table = target.connection, target.table
    described = column_types(connection, f"FROM {table}").items()
    texts = [identifier(name) for name, kind in described if kind == "VARCHAR"]
    numbers = [identifier(name) for name, kind in described if kind in _NUMBERS]
    if not texts or not numbers:
        return []
    count = count_rows(connection, f"FROM {table}")
    if count < 3:
        return []
    (last,) = connection.execute(
        f"SELECT {', '.join(texts)} FROM {table} OFFSET {count - 1}"
    ).fetchall()
    for column, text in zip(texts, last, strict=True):
        if text is not None and _LABEL.fullmatch(text):
            is_total = f"{column} IS NOT DISTINCT FROM {literal(text)}"
            break
    else:
        return []

    sums = ", ".join(f"sum({number}::DOUBLE)" for number in numbers)
    groups = connection.execute(
        f"SELECT count(*), {sums} FROM {table} GROUP BY {is_total} ORDER BY {is_total} DESC"
    ).fetchall()
    if groups[0][0] > 1:
        return []
    # The tolerance allows for cells that were rounded when the file was saved.
    if any(
        total and rest and math.isclose(total, rest, rel_tol=1e-4)
        for total, rest in zip(groups[0][1:], groups[1][1:], strict=True)
    ):
        connection.execute(f"DELETE FROM {table} WHERE {is_total}")
        return [f"{label}: left out the last row, {text!r}, which is the sum of the others."]
    return [f"{label}: kept the last row, {text!r}, as it is not the sum of the others."]
