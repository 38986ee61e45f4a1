"""What an engine reports about its schemas, tables and columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kmeans_sql.names import dotted

Kind = Literal["number", "text", "time", "other"]


def kind_of(sql_type: str, patterns: Mapping[Kind, str]) -> Kind:
    return next(
        (kind for kind, types in patterns.items() if re.fullmatch(types, sql_type)), "other"
    )


@dataclass(frozen=True)
class Schema:
    """`path` qualifies a table in SQL. `label` is what users type: it survives a renamed file."""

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
    """`type` is the engine's own spelling. Booleans count as numbers."""

    name: str
    type: str
    kind: Kind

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
