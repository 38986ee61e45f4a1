"""Bookkeeping on Spark, where rows cannot be updated and no write spans two tables.

The rows of all bookkeeping tables are kept as JSON in one table that is only appended to, and each
bookkeeping table is a view of it. A commit appends one file, so it is all or nothing, and runs of
different models cannot lose each other's changes.
"""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import cached_property

from kmeans_sql.backends.bookkeeping import (
    PREFIX,
    AddColumn,
    Change,
    CreateTable,
    DropColumn,
    InsertRow,
)
from kmeans_sql.backends.catalog import Schema, Table
from kmeans_sql.backends.dialect import Value
from kmeans_sql.backends.engine import Row
from kmeans_sql.backends.spark.catalog import SparkCatalog

LEDGER = "kmeans_ledger"
#: The rows of this name hold the columns of the bookkeeping tables.
_LAYOUT = "(layout)"
#: Spark's catalog gives table names back in lower case.
_CASELESS = "table_name"


class Ledger:
    """One transaction's view of a schema's bookkeeping, and its changes to it."""

    def __init__(self, engine: SparkCatalog, schema: Schema) -> None:
        self._engine = engine
        self._schema = schema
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
        return self._engine.run_small(select)

    def forget(self) -> None:
        """Read anew what others have committed."""
        vars(self).pop("_rows", None)

    def apply(self, change: Change) -> None:
        """Make one change of a migration."""
        name = PREFIX + change.table
        dialect = self._engine.dialect
        types = self._types(name)
        match change:
            case InsertRow(values=values):
                self.insert(name, values)
                return
            case CreateTable(fields=fields):
                types = {field.name: field.sql_type(dialect) for field in fields}
            case AddColumn(field=field):
                types[field.name] = field.sql_type(dialect)
            case DropColumn(column=column):
                del types[column]
                self.update(name, {}, {column: None})
        self._define(name, types)

    def _define(self, name: str, types: Mapping[str, str]) -> None:
        """Record a table's columns, and give it its view."""
        engine = self._engine
        if not self.changes:
            engine.run_small(
                f"CREATE TABLE IF NOT EXISTS {self._sql} "
                "(commit_id STRING, row_id STRING, table_name STRING, content STRING)"
            )
        columns = ", ".join(f"{column} {sql_type}" for column, sql_type in types.items())
        self.delete(_LAYOUT, {"name": name})
        self.insert(_LAYOUT, {"name": name, "columns": columns})
        rows = engine.dialect.render("ledger_rows", columns=columns, ledger=self._sql, name=name)
        engine.query(f"CREATE OR REPLACE VIEW {engine.sql(Table(self._schema, name))} AS\n{rows}")

    def _columns(self, name: str) -> str:
        """A table's columns as they are recorded: "name type, name type"."""
        return next((str(t["columns"]) for t in self._find(_LAYOUT, {"name": name}).values()), "")

    def _types(self, name: str) -> dict[str, str]:
        return dict(column.split() for column in self._columns(name).split(", ") if column)

    def relation(self, name: str) -> str | None:
        """A table's rows as SQL that costs no job, or None if there is no such table."""
        if not (columns := self._columns(name)):
            return None
        contents = [json.dumps(row) for row in self._find(name, {}).values()]
        shape = {"columns": columns, "ledger": None, "contents": contents}
        return f"(\n{self._engine.dialect.render('ledger_rows', **shape)}\n)"

    def select(self, name: str, columns: Sequence[str], match: Mapping[str, Value]) -> list[Row]:
        """Read some columns of the matching rows, with this transaction's changes."""
        types = self._types(name)
        classes: dict[str, type[date]] = {self._engine.dialect.time_type: datetime, "DATE": date}

        def typed(column: str, value: Value) -> Value:
            kind = classes.get(types[column])
            return kind.fromisoformat(str(value)) if value and kind else value

        rows = self._find(name, match).values()
        return [tuple(typed(column, row.get(column)) for column in columns) for row in rows]

    def insert(self, name: str, row: Mapping[str, Value]) -> None:
        """Add a row at the commit."""
        self.changes[os.urandom(12).hex()] = (name, json.dumps(_plain(row)))

    def update(self, name: str, match: Mapping[str, Value], values: Mapping[str, Value]) -> int:
        """Set columns in the matching rows at the commit, and count those rows."""
        found = self._find(name, match)
        for row_id, row in found.items():
            if (changed := {**row, **_plain(values)}) != row:
                self.changes[row_id] = (name, None)
                self.insert(name, changed)
        return len(found)

    def delete(self, name: str, match: Mapping[str, Value]) -> None:
        """Remove the matching rows at the commit."""
        self.changes.update(dict.fromkeys(self._find(name, match), (name, None)))

    def commit(self, commit_id: str) -> None:
        """Append all the changes in one write, which is the transaction's commit."""
        rows = [
            list(map(self._engine.dialect.literal, (commit_id, row_id, *change)))
            for row_id, change in self.changes.items()
        ]
        values = ",\n".join(f"({', '.join(row)})" for row in rows)
        self._engine.run_small(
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
        elif isinstance(value, date):
            plain[column] = value.isoformat()
        elif isinstance(value, bool):
            plain[column] = int(value)
    return plain
