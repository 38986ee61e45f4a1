"""Schemas, tables and columns as an engine reports them, and finding those that users name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from kmeans_sql import names
from kmeans_sql.names import dotted

if TYPE_CHECKING:
    from kmeans_sql.backends.engine import Engine

Kind = Literal["number", "text", "time", "other"]


def kind_of(sql_type: str, patterns: Mapping[Kind, str]) -> Kind:
    """Classify an SQL type by the first pattern that matches it."""
    return next(
        (kind for kind, types in patterns.items() if re.fullmatch(types, sql_type)), "other"
    )


@dataclass(frozen=True)
class Schema:
    """A schema. `path` qualifies its tables in SQL, and `label` is what users type."""

    path: tuple[str, ...]
    label: tuple[str, ...]
    #: Whether an unqualified name is looked for here.
    searched: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Table:
    """A table, existing or to be made. Anything but a plain table counts as a view."""

    schema: Schema
    name: str
    is_view: bool = field(default=False, compare=False)
    #: Whether its rows lie in partitions, and whether it has those or tables that inherit from it.
    is_partitioned: bool = field(default=False, compare=False)
    has_children: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return dotted((*self.schema.label, self.name))


@dataclass(frozen=True)
class Column:
    """A column, with its `type` in the engine's own spelling. Booleans count as numbers."""

    name: str
    type: str
    kind: Kind

    @property
    def is_moment(self) -> bool:
        """Whether it holds dates or timestamps, and not just times of day."""
        return self.kind == "time" and not re.match(r"(?i)time(tz)?\b", self.type)

    @property
    def is_interval(self) -> bool:
        """Whether it holds lengths of time that can be counted in days."""
        return bool(
            re.fullmatch(r"(?i)interval( (day|hour|minute|second)[a-z ]*)?(\(\d\))?", self.type)
        )

    @property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers."""
        return self.kind == "number" and bool(re.search(r"(?i)int|,\s*0\)", self.type))

    def resized(self, other: "Column") -> bool:
        """Whether the other's type differs from this one, but only in the values that it holds."""
        return self.type != other.type and self.kind != "other" and self._family == other._family

    @property
    def _family(self) -> str:
        name = re.sub(r"\(.*\)", "", self.type).lower()
        if self.kind == "number" and not re.search("bool|bit|money", name):
            return "number"
        return "varchar" if name in ("character varying", "text", "string") else name


@dataclass(frozen=True)
class Scratch:
    """A table that ends with the transaction."""

    sql: str
    rows: int


def find_schema(engine: "Engine", name: str | None) -> Schema:
    """The named schema, or the connection's default."""
    if name is None:
        return engine.default_schema()
    schemas = _by_spelling(engine.schemas())
    return schemas[names.match(name, schemas, "schema", engine.location)]


def find_table(engine: "Engine", name: str) -> Table:
    """A table or view, as `table` or `schema.table`. Double quotes protect a dot."""
    schemas = engine.schemas()
    *path, bare = names.split(name, ".")
    spellings = _by_spelling(schemas)
    named = names.find(names.dotted(path), spellings) if path else None
    if named is not None:
        places = [spellings[named]]
    else:
        places = [schema for schema in schemas if schema.searched]
        bare = name if path else bare
    tables = {t.name: t for schema in reversed(places) for t in engine.tables(schema)}
    return tables[names.match(bare, tables, "table", named or engine.location)]


def existing_table(engine: "Engine", table: Table) -> Table | None:
    """The table or view that already holds this name."""
    tables = {found.name: found for found in engine.tables(table.schema)}
    name = table.name if engine.dialect.lowercases_names else names.find(table.name, tables)
    return tables.get(name or "")


def _by_spelling(schemas: list[Schema]) -> dict[str, Schema]:
    return {names.dotted(parts): s for s in reversed(schemas) for parts in (s.path, s.label)}
