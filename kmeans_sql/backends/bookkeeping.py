"""The bookkeeping tables of one schema: their rows, and changes to their format.

On an engine with transactions they are ordinary tables. A backend without, such as Spark, keeps
them in its own way by overriding `Bookkeeping`. Tables are named without their prefix.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kmeans_sql.backends.catalog import Schema, Table, existing_table
from kmeans_sql.backends.dialect import Dialect, Value

if TYPE_CHECKING:
    from kmeans_sql.backends.engine import Engine, Row

PREFIX = "kmeans_"
Values = Mapping[str, Value]


@dataclass(frozen=True)
class Field:
    """A column. Its `type` is standard SQL, or the dialect's name, text, float or time type."""

    name: str
    type: str
    required: bool = False

    def sql_type(self, dialect: Dialect) -> str:
        """The type as the dialect spells it."""
        own = {
            "name": dialect.name_type,
            "text": dialect.text_type,
            "float": dialect.float_type,
            "time": dialect.time_type,
        }
        return own.get(self.type, self.type)

    def sql(self, dialect: Dialect) -> str:
        """The column's definition."""
        return f"{self.name} {self.sql_type(dialect)}{' NOT NULL' if self.required else ''}"


@dataclass(frozen=True)
class CreateTable:
    """Make a table, with the columns of its primary `key`."""

    table: str
    key: Sequence[str]
    fields: Sequence[Field]


@dataclass(frozen=True)
class AddColumn:
    """Add a column, which is NULL in the rows that exist."""

    table: str
    field: Field


@dataclass(frozen=True)
class DropColumn:
    """Remove a column and its values."""

    table: str
    column: str


@dataclass(frozen=True)
class InsertRow:
    """Add one row."""

    table: str
    values: Values


#: One step of a migration.
Change = CreateTable | AddColumn | DropColumn | InsertRow


def change_sql(dialect: Dialect, change: Change, schema: Sequence[str] = ()) -> str:
    """The statement that makes a change in a schema, or with none in the default one."""
    table = f"{dialect.quote(*schema)}.{PREFIX}{change.table}" if schema else PREFIX + change.table
    match change:
        case CreateTable(key=key, fields=fields):
            parts = [*(field.sql(dialect) for field in fields), f"PRIMARY KEY ({', '.join(key)})"]
            body = ",\n    ".join(parts)
            return f"CREATE TABLE {table} (\n    {body}\n)"
        case AddColumn(field=field):
            return f"ALTER TABLE {table} ADD {field.sql(dialect)}"
        case DropColumn(column=column):
            return f"ALTER TABLE {table} DROP COLUMN {column}"
        case InsertRow(values=values):
            literals = ", ".join(map(dialect.literal, values.values()))
            return f"INSERT INTO {table} ({', '.join(values)}) VALUES ({literals})"


@dataclass(frozen=True)
class Bookkeeping:
    """Reads and writes as part of the engine's open transaction, if there is one."""

    engine: "Engine"
    schema: Schema

    def table(self, name: str) -> Table:
        """The table or view that users can read, such as kmeans_models for `models`."""
        return Table(self.schema, PREFIX + name)

    def version(self) -> int:
        """The schema's format, or 0 if it has no bookkeeping."""
        if existing_table(self.engine, self.table("format")) is None:
            return 0
        latest = f"SELECT COALESCE(MAX(version), 0) FROM {self.relation('format')}"
        return int(self.engine.value(latest))

    def relation(self, name: str) -> str:
        """A table's rows, to follow FROM."""
        return self.engine.written(self.table(name))

    def select(self, name: str, columns: str, match: Values) -> "list[Row]":
        """Read some columns, listed as "a, b", of the matching rows."""
        return self.engine.select(self.table(name), columns, match)

    def insert(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
        """Add rows."""
        self.engine.insert(self.table(name), columns, rows)

    def update(self, name: str, match: Values, values: Values) -> int:
        """Set columns in the matching rows, and count those rows."""
        return self.engine.update(self.table(name), match, values)

    def delete(self, name: str, match: Values) -> None:
        """Remove the matching rows."""
        self.engine.delete(self.table(name), match)

    def apply(self, change: Change) -> None:
        """Make one change of a migration."""
        self.engine.write(change_sql(self.engine.dialect, change, self.schema.path))
