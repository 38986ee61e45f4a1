"""Writing tables on PostgreSQL, without disturbing their readers, grants or subscribers."""

import time
from collections.abc import Sequence
from contextlib import suppress

from kmeans_sql.backends.catalog import Column, Table
from kmeans_sql.backends.engine import cascade_error
from kmeans_sql.backends.postgresql.catalog import PostgreSQLCatalog
from kmeans_sql.errors import BusyError, InputError

#: New readers queue behind a wait for a whole table, so each wait is short, with a pause after it.
LOCK_ATTEMPT = 0.2
LOCK_PAUSE = 0.4
#: How long a rewritten table waits for the snapshots that would find it empty.
SNAPSHOT_SECONDS = 2


class PostgreSQLEngine(PostgreSQLCatalog):
    """A connection to PostgreSQL. This part changes tables and their privileges."""

    #: A table whose rows this transaction has moved to a new file, by changing a column's type.
    _rewritten: Table | None = None

    def written(self, table: Table) -> str:
        inherited = table.has_children and not table.is_partitioned
        return f"ONLY {self.sql(table)}" if inherited else self.sql(table)

    def prepare_change(self, table: Table) -> None:
        if self._holds("hides_rows", table):
            role = self.value("SELECT quote_ident(current_user)")
            raise InputError(
                f"Nothing was published: row security may hide rows of {table.name} from {role}, "
                "who must change them all. Drop any restrictive policy on that role, and run: "
                f"CREATE POLICY kmeans_sql ON {self.sql(table)} TO {role} USING (true);"
            )
        self._give_identity(table)

    def _give_identity(self, table: Table) -> None:
        # The whole row identifies itself to any subscriber, whether that has a key or not.
        if self._holds("lacks_identity", table):
            self._alter(table, ["REPLICA IDENTITY FULL"])

    def identify_rows(self, table: Table, key: Sequence[str]) -> None:
        self._give_identity(table)
        if key and self._holds("lacks_key", table):
            self._alter(table, [f"ADD PRIMARY KEY ({', '.join(map(self.dialect.quote, key))})"])

    def protect(self, table: Table, select: str, like: Table | None = None) -> list[str]:
        with self._as_view(select) as view:
            statements = self.query(
                self.dialect.render(
                    "grants",
                    table=self._oid(table),
                    spelled=self.sql(table),
                    like=self._oid(like or table),
                    origin=self._oid(like) if like else view,
                )
            )
        for _, statement, withheld in statements:
            if not withheld:
                self.query(statement)
        return [statement for _, statement, withheld in statements if withheld]

    def is_referenced(self, table: Table) -> bool:
        return self._holds("is_referenced", table)

    def has_triggers(self, tables: Sequence[Table]) -> bool:
        oids = ", ".join(map(self._oid, tables))
        acts = "relhastriggers OR relhasrules OR relrowsecurity OR relhassubclass"
        return bool(
            self.value(f"SELECT bool_or({acts}) FROM pg_catalog.pg_class WHERE oid IN ({oids})")
        )

    def refuse_cascades(self, table: Table) -> None:
        for (child,) in self.query(
            "SELECT conrelid::regclass::text FROM pg_catalog.pg_constraint\n"
            f"WHERE confrelid = {self._oid(table)} AND confdeltype IN ('c', 'n', 'd')"
        ):
            raise cascade_error(table, child)

    def replace_table(self, table: Table, select: str) -> None:
        # TRUNCATE or a new table would show an older snapshot no rows, so rows are replaced.
        self.refuse_cascades(table)
        new = self.columns(select)
        changes = self._changes(table, select, new)
        self.prepare_change(table)
        self.query(f"DELETE FROM {self.written(table)}")
        self.confirm_rows(table, 0)
        if changes:
            self._change_columns(table, changes)
        listed = ", ".join(self.dialect.quote(column.name) for column in new)
        self.query(f"INSERT INTO {self.sql(table)} ({listed})\n{select}")

    def _changes(self, table: Table, select: str, new: Sequence[Column]) -> list[str]:
        """The ALTER TABLE clauses that make room for the `new` columns of a query."""
        quote = self.dialect.quote
        old = {c.name: c for c in self.table_columns(table)}
        types = self._next_types(select, new, list(old.values()))
        changes = [f"DROP COLUMN {quote(name)}" for name in old if name not in types]
        for column in new:
            name = quote(column.name)
            earlier = old.get(column.name)
            if earlier is None:
                changes.append(f"ADD COLUMN {name} {column.type}")
            elif earlier.type != types[column.name]:
                # Without USING, a wider text or decimal does not even rewrite the table.
                conversion = "" if earlier.resized(column) else " USING NULL"
                changes.append(f"ALTER COLUMN {name} TYPE {column.type}{conversion}")
        return changes

    def _fits(self, select: str, column: Column, old: str) -> bool:
        with suppress(InputError), self._savepoint():
            return super()._fits(select, column, old)
        return False

    def _change_columns(self, table: Table, changes: Sequence[str]) -> None:
        oid = self._oid(table)
        heir = f"SELECT MIN(inhrelid::regclass::text) FROM pg_inherits WHERE inhparent = {oid}"
        if not table.is_partitioned and (child := self.value(heir)):
            raise InputError(
                f"Changing the columns of {table.name} would change {child}, which inherits from "
                f"it. Run ALTER TABLE {child} NO INHERIT {self.sql(table)}, or use another --model."
            )
        files = (
            "SELECT array_agg(pg_relation_filenode(relid))\n"
            f"FROM (SELECT relid FROM pg_partition_tree({oid}) UNION SELECT {oid}) AS parts"
        )
        before = self.value(files)
        self._alter(table, changes)
        if set(self.value(files)) != set(before):
            self._rewritten = table

    def _alter(self, table: Table, changes: Sequence[str]) -> None:
        """Lock the table in short attempts, for as long as the lock limit allows, and alter it."""
        limit = self.value("SELECT current_setting('lock_timeout')")
        seconds = float(self.value(f"SELECT extract(epoch FROM '{limit}'::interval)"))
        give_up = time.monotonic() + seconds
        while True:
            try:
                with self._savepoint():
                    self.query(
                        f"SET LOCAL lock_timeout = '{min(LOCK_ATTEMPT, seconds)}s';\n"
                        f"LOCK TABLE {self.written(table)}; SET LOCAL lock_timeout = '{limit}'"
                    )
                break
            except BusyError:
                if time.monotonic() > give_up or self.connection.closed:
                    raise
                time.sleep(LOCK_PAUSE)
        self.query(f"ALTER TABLE {self.sql(table)} {', '.join(changes)}")

    def _before_commit(self) -> None:
        super()._before_commit()
        table = self._rewritten
        self._rewritten = None
        if table is None:
            return
        give_up = time.monotonic() + SNAPSHOT_SECONDS
        older = self._snapshots()
        while older := older & self._snapshots():
            if time.monotonic() > give_up:
                raise BusyError(
                    f"A column of {table.name} needs another type, and the table would then look "
                    f"empty to the open transaction of process {min(older)[0]}. Try again when "
                    "that has ended, or change the type yourself with ALTER TABLE."
                )
            time.sleep(0.05)

    def _rollback(self) -> None:
        self._rewritten = None
        super()._rollback()

    def _snapshots(self) -> set[tuple[int, str]]:
        """The other transactions of this database that have a snapshot."""
        self.query("SELECT pg_stat_clear_snapshot()")
        return set(self.query(self.dialect.render("snapshots")))


ENGINE = PostgreSQLEngine
