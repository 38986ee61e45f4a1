"""Publishing on Spark: tables are written under other names, and renamed when all are ready.

A table that makes way is kept until the ledger has the commit. The names say which transaction and
which table they belong to, so a later run can settle what a killed one left.
"""

from kmeans_sql.engines.catalog import Schema, Table
from kmeans_sql.engines.spark.catalog import SparkCatalog
from kmeans_sql.errors import InputError


class Staging:
    """The tables that one transaction writes to one schema, or drops from it."""

    def __init__(self, engine: SparkCatalog, schema: Schema, owner: str) -> None:
        self._engine, self._schema = engine, schema
        self._new, self._old = f"kmeans_new_{owner}_", f"kmeans_old_{owner}_"
        #: Each name, and the table that will take it. None drops the table of that name.
        self.pending: dict[str, Table | None] = {}
        self._versions = 0
        self._placed: dict[Table, Table] = {}

    def stage(self, table: Table) -> Table:
        """The table to write in this one's stead. Each version is new: it may read the last."""
        self._versions += 1
        staged = self.pending[table.name.lower()] = self._table(f"{self._new}{self._versions}")
        return staged

    def drop(self, table: Table) -> None:
        self.pending[table.name.lower()] = None

    def swap(self) -> None:
        """Put the staged tables in place. No row is copied."""
        tables = self._engine.tables(self._schema)
        views = [t for t in tables if t.is_view and not t.name.startswith("kmeans_")]
        present = {table.name.lower() for table in tables}
        for name, staged in self.pending.items():
            table = self._table(name)
            reshaped = views and name in present and (not staged or self._differ(table, staged))
            working = [view for view in views if self._engine.binds(view)] if reshaped else []
            if name in present:
                self._rename(table, self._table(self._old + name))
            if staged:
                self._placed[staged] = table
                self._rename(staged, table)
            for view in working:
                if not self._engine.binds(view):
                    raise InputError(
                        f"The view {view} uses columns that {name} would lose. "
                        "Change or drop the view, or use another --model."
                    )

    def settle(self, committed: bool) -> None:
        """Drop the tables that made way, or without a commit put them back."""
        names = self._engine.names(self._schema)
        for staged, table in self._placed.items():
            if not committed and staged.name not in names:
                self._drop(table)
        for name in names:
            if name.startswith(self._old) and not committed:
                original = self._table(name.removeprefix(self._old))
                self._drop(original)
                self._rename(self._table(name), original)
            elif name.startswith((self._old, self._new)):
                self._drop(self._table(name))

    def _table(self, name: str) -> Table:
        return Table(self._schema, name)

    def _rename(self, table: Table, to: Table) -> None:
        name = self._engine.dialect.quote(to.name)
        self._engine.query(f"ALTER TABLE {self._engine.sql(table)} RENAME TO {name}")

    def _drop(self, table: Table) -> None:
        self._engine.query(f"DROP TABLE IF EXISTS {self._engine.sql(table)}")

    def _differ(self, one: Table, other: Table) -> bool:
        return self._engine.table_columns(one) != self._engine.table_columns(other)
