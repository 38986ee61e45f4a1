"""The rows to cluster: their relation, their columns and their key."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from kmeans_sql import names
from kmeans_sql.backends.catalog import Column, Table, find_table
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.features import Feature
from kmeans_sql.errors import DatabaseError, InputError
from kmeans_sql.options import Definition


@dataclass(frozen=True)
class Source:
    """The rows to cluster: a `table`, or else a query. `relation` needs an alias after FROM."""

    relation: str
    table: Table | None
    columns: dict[str, Column]
    #: The table, when the rows are all of it and nothing else.
    whole: Table | None
    #: What follows FROM to read the rows where they are, with their alias and filter.
    rows: str
    #: What the relation is built from besides the table: its filter, and the readable columns.
    where: str | None = None
    readable: Sequence[str] | None = None

    @classmethod
    def find(
        cls,
        engine: Engine,
        table: str | Table | None,
        query: str | None = None,
        where: str | None = None,
    ) -> Self:
        """Look the source up in the catalog, without reading its rows."""
        found = find_table(engine, table) if isinstance(table, str) else table
        origin = engine.sql(found) if found else f"(\n{(query or '').strip().rstrip(';')}\n)"
        readable = engine.readable_columns(found) if found else None
        relation, rows = _relation(engine.dialect, origin, found, where, readable)
        whole = None if where or readable else found
        try:
            columns = engine.columns(f"SELECT * FROM {relation} AS source")
        except DatabaseError as error:
            engine.deadline.check()
            raise InputError(f"Cannot read {found or 'the query'}: {error}") from error
        if twice := [name for name, count in Counter(c.name for c in columns).items() if count > 1]:
            raise InputError(f"The query has two columns named {twice[0]}. Give one an alias.")
        return cls(relation, found, {c.name: c for c in columns}, whole, rows, where, readable)

    def portable(self, dialect: Dialect) -> Self:
        """The source without its database's name, so that its SQL runs in a copy of that too."""
        if self.table is None:
            return self
        origin = dialect.quote(*self.table.schema.label, self.table.name)
        relation, rows = _relation(dialect, origin, self.table, self.where, self.readable)
        return replace(self, relation=relation, rows=rows)

    def __str__(self) -> str:
        return self.table.name if self.table else "the query"

    def column(self, name: str) -> Column:
        """The column that a user names, or an error that lists the near misses."""
        return self.columns[names.match(name, self.columns, "column", str(self))]

    def spell(self, given: Iterable[str]) -> tuple[str, ...]:
        """Column names as the catalog has them, each once."""
        return tuple(dict.fromkeys(self.column(name).name for name in given))

    def resolve(self, definition: Definition) -> Definition:
        """The definition with every name as the catalog has it."""
        cols = self.spell(definition.cols)
        if len(cols) < len(definition.cols):
            raise InputError("--cols names a column twice.")
        return replace(
            definition,
            table=str(self.table) if self.table else None,
            cols=cols,
            key=self.spell(definition.key),
            keep=("*",) if "*" in definition.keep else self.spell(definition.keep),
            weight=definition.weight and self.column(definition.weight).name,
            col_weight={self.column(name).name: w for name, w in definition.col_weight.items()},
            log=self.spell(definition.log),
            categorical=self.spell(definition.categorical),
            ordinal={self.column(name).name: ranks for name, ranks in definition.ordinal.items()},
        )

    def primary_key(self, engine: Engine) -> tuple[str, ...]:
        """The primary key of the table, if it has one that may be read."""
        table = self.table
        primary = engine.primary_key(table) if table and not table.is_view else ()
        return primary if set(primary) <= set(self.columns) else ()

    def kept(self, definition: Definition) -> tuple[str, ...]:
        """The columns that --keep copies."""
        return tuple(self.columns) if definition.keep == ("*",) else definition.keep

    def weight(self, definition: Definition) -> Feature | None:
        """The definition's weight, if the rows have it as a number."""
        column = self.columns.get(names.find(definition.weight or "", self.columns) or "")
        return Feature(column.name, column.type) if column and column.kind == "number" else None

    def hold(self, engine: Engine, needed: Iterable[str]) -> Self:
        """One state of the rows for the rest of the transaction: a copy, unless it is steady."""
        if self.whole and engine.steady(self.whole):
            return self
        return replace(self, relation=engine.scratch(self.select(engine, needed), large=True).sql)

    def select(self, engine: Engine, columns: Iterable[str]) -> str:
        """A query of the source itself that needs no right to any other column."""
        listed = ", ".join(map(engine.dialect.quote, dict.fromkeys(columns)))
        return f"SELECT {listed} FROM {self.rows}"


def _relation(
    dialect: Dialect,
    origin: str,
    table: Table | None,
    where: str | None,
    readable: Sequence[str] | None,
) -> tuple[str, str]:
    """A source's `relation` and its `rows`."""
    rows = f"{origin} AS {dialect.quote(table.name if table else 'source')}"
    if where:
        rows += f" WHERE (\n{where}\n)"
    listed = ", ".join(map(dialect.quote, readable)) if readable else "*"
    return f"(SELECT {listed} FROM {rows})" if where or readable else origin, rows


@dataclass(frozen=True)
class Key:
    """The columns that identify a row. `unique` is None when nobody has checked."""

    columns: tuple[str, ...] = ()
    unique: bool | None = None


def open_source(engine: Engine, source: Source, definition: Definition) -> tuple[Source, Key]:
    """Hold the source still, and find its key: given, primary, or a unique first column."""
    table = source.table
    primary = source.primary_key(engine)
    used = (*definition.cols, *filter(None, [definition.weight]))
    first = next(iter(source.columns.values()))
    key = definition.key or primary
    guess = [first] if not key and first.name not in used and first.kind != "other" else []
    held = source.hold(engine, [*key, *(c.name for c in guess), *used, *source.kept(definition)])
    if guess and engine.is_unique(held.relation, guess):
        return held, Key((first.name,), unique=True)
    # A primary key binds a table's partitions, but not the tables that inherit from it.
    enforced = primary and table and (table.is_partitioned or not table.has_children)
    return held, Key(key, unique=True if enforced and set(primary) <= set(key) else None)
