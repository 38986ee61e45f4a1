"""Bookkeeping on Spark, where rows cannot be updated and no write spans two tables.

The rows of all bookkeeping tables are kept as JSON in one table that is only appended to, and each
bookkeeping table is a view of it. A commit appends one file, so it is all or nothing, and runs of
different models cannot lose each other's changes.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property

from kmeans_sql.engines.base import Row
from kmeans_sql.engines.catalog import Schema, Table
from kmeans_sql.engines.spark.catalog import SparkCatalog
from kmeans_sql.sql.dialect import Value

LEDGER = "kmeans_ledger"
#: The rows of this name hold the columns of the bookkeeping tables.
_LAYOUT = "(layout)"
#: Spark's catalog gives table names back in lower case.
_CASELESS = "table_name"


class Ledger:
    """One transaction's view of a schema's bookkeeping, and its changes to it."""

    def __init__(self, engine: SparkCatalog, schema: Schema) -> None:
        self._engine, self._schema = engine, schema
        self._sql = engine.sql(Table(schema, LEDGER))
        #: New rows by their id, and deleted ones with no content.
        self.changes: dict[str, tuple[str, str | None]] = {}

    @cached_property
    def _rows(self) -> dict[str, tuple[str, str]]:
        live = self._read(self._engine.dialect.render("ledger", ledger=self._sql))
        return {row_id: (name, content) for row_id, name, content in live}

    def _read(self, select: str) -> list[Row]:
        if LEDGER not in self._engine.names(self._schema):
            return []
        self._engine.query(f"REFRESH TABLE {self._sql}")
        return self._engine.query(select)

    def forget(self) -> None:
        """Read anew what others have committed."""
        vars(self).pop("_rows", None)

    def migrate(self, statement: str) -> None:
        """Take a CREATE TABLE or an INSERT of numbers, as the migrations write them."""
        parts = re.fullmatch(r"(?s)(CREATE TABLE|INSERT INTO) \S*?(kmeans_\w+) \((.*)\)", statement)
        assert parts is not None, f"The ledger cannot follow this migration: {statement}"
        verb, name, body = parts.groups()
        if verb == "INSERT INTO":
            names, values = body.split(") VALUES (")
            self.insert(name, dict(zip(names.split(", "), json.loads(f"[{values}]"), strict=True)))
            return
        if not self.changes:
            self._engine.query(
                f"CREATE TABLE IF NOT EXISTS {self._sql} "
                "(commit_id STRING, row_id STRING, table_name STRING, content STRING)"
            )
        columns = " ".join(body.replace(" NOT NULL", "").split())
        self.insert(_LAYOUT, {"name": name, "columns": columns})
        rows = self._engine.dialect.render(
            "ledger_rows", columns=columns, ledger=self._sql, name=name
        )
        view = self._engine.sql(Table(self._schema, name))
        self._engine.query(f"CREATE OR REPLACE VIEW {view} AS\n{rows}")

    def columns(self, name: str) -> str | None:
        """The column definitions of a bookkeeping table, or None for any other name."""
        return next((str(t["columns"]) for t in self._find(_LAYOUT, {"name": name}).values()), None)

    def relation(self, name: str, match: Mapping[str, Value]) -> str:
        """The matching rows as SQL that costs no job."""
        contents = [json.dumps(row) for row in self._find(name, match).values()]
        shape = {"columns": self.columns(name), "ledger": None, "contents": contents}
        return f"(\n{self._engine.dialect.render('ledger_rows', **shape)}\n)"

    def select(self, name: str, columns: Sequence[str], match: Mapping[str, Value]) -> list[Row]:
        times = re.findall(rf"(\w+) {self._engine.dialect.time_type}", self.columns(name) or "")

        def typed(column: str, value: Value) -> Value:
            return datetime.fromisoformat(str(value)) if value and column in times else value

        rows = self._find(name, match).values()
        return [tuple(typed(column, row.get(column)) for column in columns) for row in rows]

    def insert(self, name: str, row: Mapping[str, Value]) -> None:
        self.changes[os.urandom(12).hex()] = (name, json.dumps(_plain(row)))

    def update(self, name: str, match: Mapping[str, Value], values: Mapping[str, Value]) -> int:
        found = self._find(name, match)
        for row_id, row in found.items():
            if (changed := {**row, **_plain(values)}) != row:
                self.changes[row_id] = (name, None)
                self.insert(name, changed)
        return len(found)

    def delete(self, name: str, match: Mapping[str, Value]) -> None:
        self.changes.update(dict.fromkeys(self._find(name, match), (name, None)))

    def commit(self, commit_id: str) -> None:
        rows = [
            list(map(self._engine.dialect.literal, (commit_id, row_id, *change)))
            for row_id, change in self.changes.items()
        ]
        values = ",\n".join(f"({', '.join(row)})" for row in rows)
        self._engine.query(
            f"INSERT INTO {self._sql}\nSELECT /*+ COALESCE(1) */ * FROM VALUES\n{values}"
        )

    def has(self, commit_id: str) -> bool:
        """Whether a transaction reached its commit."""
        return bool(self._read(f"SELECT 1 FROM {self._sql} WHERE commit_id = '{commit_id}'"))

    def _find(self, name: str, match: Mapping[str, Value]) -> dict[str, dict[str, Value]]:
        rows = {
            row_id: json.loads(content)
            for row_id, (table, content) in {**self._rows, **self.changes}.items()
            if table == name and content is not None
        }
        wanted = _plain(match).items()
        return {
            row_id: row
            for row_id, row in rows.items()
            if all(_equal(column, row.get(column), value) for column, value in wanted)
        }


def _equal(column: str, stored: Value, wanted: Value) -> bool:
    return str(stored).lower() == str(wanted).lower() if column == _CASELESS else stored == wanted


def _plain(row: Mapping[str, Value]) -> dict[str, Value]:
    """The values as Spark reads them from JSON."""
    plain = dict(row)
    for column, value in row.items():
        if isinstance(value, datetime):
            plain[column] = value.replace(tzinfo=None).isoformat(timespec="microseconds")
        elif isinstance(value, bool):
            plain[column] = int(value)
    return plain
