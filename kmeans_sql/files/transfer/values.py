"""A download by way of Python values, for a driver that has no bulk copy."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from kmeans_sql.files.transfer.server import ZONED


def write_values(
    path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]
) -> dict[str, str]:
    """As `ServerTransfer.download`. The classes of the values tell the types."""
    types: dict[int, str] = {}
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in rows:
            if len(types) < len(names):
                types |= {i: _type_of(value) for i, value in enumerate(row) if value is not None}
            file.write(",".join(map(_csv_cell, row)) + "\n")
    return {name: types.get(position, "VARCHAR") for position, name in enumerate(names)}


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes | bytearray):
        return f"0x{value.hex()}"
    text = format(value, "f") if isinstance(value, Decimal) else str(value)
    return '"' + text.replace('"', '""') + '"'


def _type_of(value: object) -> str:
    if isinstance(value, datetime):
        return ZONED if value.tzinfo else "TIMESTAMP"
    kinds = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", Decimal: "DECIMAL", date: "DATE"}
    return kinds.get(type(value), "VARCHAR")
