"""SQL Server and Azure SQL, through pymssql.

Row versioning is often off, and then a transaction that has read a table consistently blocks its
writers until it ends. So BEGIN TRANSACTION waits for the first write. Until then the source is
copied to a temporary table by one statement, and the fit runs on the copy and holds no lock but
the model's.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import pymssql
import sqlalchemy

from kmeans_sql.engines.base import LOCK_SECONDS, Row, cascade_error, lock_name
from kmeans_sql.engines.catalog import Schema, Scratch, Table
from kmeans_sql.engines.mssql.catalog import SQLServerCatalog
from kmeans_sql.engines.mssql.connection import Connection
from kmeans_sql.errors import BusyError, InputError, KMeansError
from kmeans_sql.sql.dialect import Value
from kmeans_sql.sql.dialects.tsql import TSQL
from kmeans_sql.sql.dialects.tsql_text import lifted, nested

_READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET DEADLOCK_PRIORITY NORMAL"
_SETTINGS = (
    f"SET XACT_ABORT, ANSI_NULL_DFLT_ON ON; SET NOCOUNT OFF; SET LOCK_TIMEOUT {LOCK_SECONDS * 1000}"
)
_WRITES_NOTHING = re.compile(r"SELECT\b|DROP TABLE #")


class SQLServerEngine(SQLServerCatalog):
    dialect = TSQL
    driver_error = pymssql.Error

    def __init__(self, target: str | sqlalchemy.Engine) -> None:
        super().__init__()
        self.connection = Connection(target)
        self.location = self.connection.location
        #: Whether a transaction is under way that the server has not been told of yet.
        self._deferred = False
        self._locks: list[str] = []
        self._temporary: list[str] = []
        self._run(f"{_SETTINGS}; {_READ_COMMITTED}")

    def query(self, sql: str) -> list[Row]:
        if not _WRITES_NOTHING.match(sql):
            self._open()
        elif sql.startswith("SELECT"):
            # A plan over a scratch table is never used again: keep it out of the plan cache.
            once = any(name in sql for name in self._scratch)
            sql = self.standalone(sql) + "\nOPTION (RECOMPILE)" * once
        return self._run(sql)

    def standalone(self, select: str) -> str:
        return "".join(lifted(select))

    def _send(self, sql: str) -> list[Row]:
        return self.connection.send(sql)[1]

    def _column_names(self, sql: str) -> list[str]:
        with self.statement(sql):
            return self.connection.send(sql)[0]

    def _explain(self, failure: Exception) -> KMeansError:
        return self.connection.explain(failure)

    def cancel(self) -> None:
        self.connection.cancel()

    def close(self) -> None:
        self.connection.close()

    # Transactions

    def _begin(self, source: Table | None) -> None:
        self._deferred = True

    def _open(self) -> None:
        if self._deferred:
            self._deferred = False
            self._run("BEGIN TRANSACTION")

    def _commit(self) -> None:
        if not self._deferred:
            self._run("COMMIT TRANSACTION")
        self._end()

    def _rollback(self) -> None:
        self._deferred = False
        self._run(f"IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION; {_READ_COMMITTED}")
        # A rollback keeps the tables that were made before the first write.
        for name in self._temporary:
            self._run(f"DROP TABLE IF EXISTS {name}")
        self._end()

    def _end(self) -> None:
        self._deferred = False
        self._temporary.clear()
        while self._locks:
            # A lost connection has freed its locks, and does not undo a commit.
            with suppress(BusyError):
                self._run(f"EXEC sp_releaseapplock {self._locks.pop()}")

    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        lock = f"@Resource = {self.dialect.text(lock_name(schema, name))}, @LockOwner = 'Session'"
        ((status,),) = self._run(
            f"DECLARE @status INT; EXEC @status = sp_getapplock {lock},\n"
            f"    @LockMode = 'Exclusive', @LockTimeout = {wait * LOCK_SECONDS * 1000};\n"
            "SELECT @status"
        )
        if status >= 0:
            self._locks.append(lock)
        return bool(status >= 0)

    def steady(self, table: Table) -> bool:
        return False

    def _create_scratch(self, name: str, select: str, large: bool) -> Scratch:
        name = f"#{name}"
        self._temporary.append(name)
        prefix, rows = nested(select)
        level = self._consistent_level() if large else None
        if level:
            # In a deadlock with one of the source's writers, the copy gives way.
            self._run(f"SET TRANSACTION ISOLATION LEVEL {level}; SET DEADLOCK_PRIORITY LOW")
        ((count,),) = self._run(
            f"{prefix}SELECT * INTO {name} FROM {rows} AS kept OPTION (RECOMPILE)"
        )
        if level:
            self._run(_READ_COMMITTED)
        return Scratch(name, count)

    def _consistent_level(self) -> str | None:
        """The isolation under which a statement sees one state, if READ COMMITTED does not."""
        ((versioned, snapshot),) = self._run(
            "SELECT is_read_committed_snapshot_on, snapshot_isolation_state\n"
            "FROM sys.databases WHERE name = DB_NAME()"
        )
        if versioned:
            return None
        return "SNAPSHOT" if snapshot == 1 and self._deferred else "SERIALIZABLE"

    # Writing

    def update(self, table: Table, match: Mapping[str, Value], values: Mapping[str, Value]) -> int:
        # A write that changes nothing tests for a stale snapshot. There is none to test here.
        if values.items() <= match.items():
            return len(self.select(table, "1", match))
        return super().update(table, match, values)

    def create_table(self, table: Table, select: str) -> None:
        self._fill(table, self._create_empty(table, select), select, " WITH (TABLOCK)")

    def replace_table(self, table: Table, select: str) -> None:
        for child in self._cascades(table):
            raise cascade_error(table, child)
        # A query that reads a temporary table cannot be described, but a table made from it can.
        sample = Table(table.schema, next(self._scratch_names))
        columns = self._create_empty(sample, select)
        self.drop_table(sample)
        changes = self._changes(table, columns)
        # With row locks, a reader in the middle of its scan would see old rows and new ones.
        self.query(f"DELETE FROM {self.sql(table)} WITH (TABLOCKX)")
        for change in changes:
            self.query(f"ALTER TABLE {self.sql(table)} {change}")
        # No bulk load here: it would take new pages, and leave the emptied ones unused.
        self._fill(table, columns, select)

    def _create_empty(self, table: Table, select: str) -> dict[str, str]:
        """Make a table that can hold the query's rows, and return its columns' declarations."""
        name, (prefix, rows) = self.sql(table), nested(select)
        self._open()
        # Through the outer join, no column inherits IDENTITY or NOT NULL.
        self._run(
            f"{prefix}SELECT TOP 0 shape.* INTO {name}\n"
            f"FROM (SELECT 1 AS one) AS anchor LEFT JOIN {rows} AS shape ON 1 = 0"
        )
        columns = self._declarations(table)
        # A rowversion column takes no values but its own.
        for column in [column for column in columns if columns[column] == "timestamp"]:
            columns[column] = "binary(8)"
            self._run(f"ALTER TABLE {name} DROP COLUMN {self.dialect.quote(column)}")
            self._run(f"ALTER TABLE {name} ADD {self.dialect.quote(column)} binary(8)")
        return columns

    def _changes(self, table: Table, new: Mapping[str, str]) -> list[str]:
        """The ALTER TABLE clauses that give a table these columns."""
        quote = self.dialect.quote
        current = self._declarations(table)
        old = {name.lower(): declared for name, declared in current.items()}
        kept = {name.lower() for name in new}
        dropped = [name for name in current if name.lower() not in kept]
        if dropped and (view := self._view_of(table, dropped)):
            raise InputError(
                f"The view {view} uses columns that {table.name} would lose: {', '.join(dropped)}. "
                "Change or drop it, or use another --model."
            )
        return [
            f"{'ALTER COLUMN' if name.lower() in old else 'ADD'} {quote(name)} {declared}"
            for name, declared in new.items()
            if old.get(name.lower()) != declared
        ] + [f"DROP COLUMN {quote(name)}" for name in dropped]

    def _fill(self, table: Table, columns: Iterable[str], select: str, hint: str = "") -> None:
        prefix, rows = nested(select)
        listed = ", ".join(map(self.dialect.quote, columns))
        self.query(
            f"{prefix}INSERT INTO {self.sql(table)}{hint} ({listed})\nSELECT * FROM {rows} AS fresh"
        )
