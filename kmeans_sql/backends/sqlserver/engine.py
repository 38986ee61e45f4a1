"""SQL Server and Azure SQL, through pymssql.

Row versioning is often off, and then a transaction that has read a table consistently blocks its
writers until it ends. So BEGIN TRANSACTION waits for the first write. Until then the source is
copied to a temporary table by one statement, and the fit runs on the copy and holds no lock but
the model's.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import pymssql
import sqlalchemy

from kmeans_sql.backends.catalog import Column, Schema, Scratch, Table
from kmeans_sql.backends.dialect import Value
from kmeans_sql.backends.engine import LOCK_SECONDS, LockName, Row, cascade_error, lock_name
from kmeans_sql.backends.sqlserver import TSQL
from kmeans_sql.backends.sqlserver.catalog import SQLServerCatalog
from kmeans_sql.backends.sqlserver.connection import Connection
from kmeans_sql.backends.sqlserver.text import lifted, nested
from kmeans_sql.errors import BusyError, InputError, KMeansError

_READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET DEADLOCK_PRIORITY NORMAL"
_SETTINGS = (
    "SET XACT_ABORT, ANSI_NULL_DFLT_ON ON; SET NOCOUNT OFF;\n"
    f"IF @@LOCK_TIMEOUT NOT BETWEEN 0 AND {LOCK_SECONDS * 1000} "
    f"SET LOCK_TIMEOUT {LOCK_SECONDS * 1000}"
)


class SQLServerEngine(SQLServerCatalog):
    """A connection to SQL Server. This part runs statements and changes tables."""

    dialect = TSQL
    driver_error = pymssql.Error

    @classmethod
    def connect(cls, target: Any, create: bool, read_only: bool) -> Self:
        return cls(target)

    def __init__(self, target: str | sqlalchemy.Engine) -> None:
        super().__init__()
        self.connection = Connection(target)
        self.location = self.connection.location
        #: Whether a transaction is under way that the server has not been told of yet.
        self._deferred = False
        self._locks: list[str] = []
        self._temporary: list[str] = []
        self.query(f"{_SETTINGS}; {_READ_COMMITTED}")

    def read(self, sql: str) -> list[Row]:
        # A plan over a scratch table is never used again: keep it out of the plan cache.
        once = any(name in sql for name in self._scratch)
        return self.query(self.standalone(sql) + ("\nOPTION (RECOMPILE)" if once else ""))

    def write(self, sql: str) -> list[Row]:
        self._open()
        return self.query(sql)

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

    def _sever(self) -> None:
        self.connection.sever()

    def close(self) -> None:
        self.connection.close()

    # Transactions

    def _begin(self, source: Table | None, lock: LockName | None) -> None:
        self._deferred = True

    def _open(self) -> None:
        if self._deferred:
            self._deferred = False
            self.query("BEGIN TRANSACTION")

    def _commit(self) -> None:
        if not self._deferred:
            self.query("COMMIT TRANSACTION")
        self._end()

    def _rollback(self) -> None:
        self._deferred = False
        self.query(f"IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION; {_READ_COMMITTED}")
        # A rollback keeps the tables that were made before the first write.
        for name in self._temporary:
            self.query(f"DROP TABLE IF EXISTS {name}")
        self._end()

    def _end(self) -> None:
        self._deferred = False
        self._temporary.clear()
        while self._locks:
            # A lost connection has freed its locks, and does not undo a commit.
            with suppress(BusyError):
                self.query(f"EXEC sp_releaseapplock {self._locks.pop()}")

    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        lock = f"@Resource = {self.dialect.text(lock_name(schema, name))}, @LockOwner = 'Session'"
        ((status,),) = self.query(
            f"DECLARE @status INT; EXEC @status = sp_getapplock {lock},\n"
            f"    @LockMode = 'Exclusive', @LockTimeout = {LOCK_SECONDS * 1000 if wait else 0};\n"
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
            self.query(f"SET TRANSACTION ISOLATION LEVEL {level}; SET DEADLOCK_PRIORITY LOW")
        ((count,),) = self.query(
            f"{prefix}SELECT * INTO {name} FROM {rows} AS kept OPTION (RECOMPILE)"
        )
        if level:
            self.query(_READ_COMMITTED)
        return Scratch(name, count)

    def _consistent_level(self) -> str | None:
        """The isolation under which a statement sees one state, if READ COMMITTED does not."""
        ((versioned, snapshot),) = self.query(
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
        self._open()
        columns = self._create_empty(self.sql(table), select)
        self._fill(table, columns, select, " WITH (TABLOCK)")

    def is_referenced(self, table: Table) -> bool:
        referenced = self.dialect.render("is_referenced", table=self._id(table))
        return bool(self.value(f"SELECT CASE WHEN {referenced} THEN 1 ELSE 0 END"))

    def refuse_cascades(self, table: Table) -> None:
        for (child,) in self.query(self.dialect.render("cascades", table=self._id(table))):
            if child is None:
                raise InputError(
                    f"A table that you may not see has a foreign key to {table.name}, so replacing "
                    "its rows might change that one. Ask for VIEW DEFINITION on it."
                )
            raise cascade_error(table, child)

    def replace_table(self, table: Table, select: str) -> None:
        self.refuse_cascades(table)
        columns = self._shape(table.schema, select)
        changes = self._changes(table, select, columns)
        self.write(f"DELETE FROM {self.sql(table)}{self.dialect.macro('whole_table')}")
        self.confirm_rows(table, 0)
        for change in changes:
            self.write(f"ALTER TABLE {self.sql(table)} {change}")
        # No bulk load here: it would take new pages, and leave the emptied ones unused.
        self._fill(table, columns, select)

    def drop_table(self, table: Table) -> None:
        if view := self._view_of(table, [table.name]):
            raise InputError(f"The view {view} reads {table.name}. Change or drop the view.")
        super().drop_table(table)

    def _shape(self, schema: Schema, select: str) -> dict[Column, str]:
        """The columns of a query. One that reads a temporary table cannot be described.

        A table made from it can. Making a permanent one would block everyone's reads of the
        catalog until the commit, so that is only for Babelfish, where it does not.
        """
        name = next(self._scratch_names)
        self._temporary.append(f"#{name}")
        columns = self._create_empty(f"#{name}", select)
        self.query(f"DROP TABLE #{name}")
        if not columns:
            self._open()
            columns = self._create_empty(self.sql(Table(schema, name)), select)
            super().drop_table(Table(schema, name))
        return columns

    def _create_empty(self, name: str, select: str) -> dict[Column, str]:
        """Make a table that can hold the query's rows, and return its columns and collations."""
        prefix, rows = nested(select)
        # Through the outer join, no column inherits IDENTITY or NOT NULL.
        self.query(
            f"{prefix}SELECT TOP 0 shape.* INTO {name}\n"
            f"FROM (SELECT 1 AS one) AS anchor LEFT JOIN {rows} AS shape ON 1 = 0"
        )
        columns = {}
        for column, collation in self._declared(name).items():
            # A rowversion column takes no values but its own.
            if column.type == "timestamp":
                column = replace(column, type="binary(8)")
                self.query(f"ALTER TABLE {name} DROP COLUMN {self.dialect.quote(column.name)}")
                self.query(f"ALTER TABLE {name} ADD {self.dialect.quote(column.name)} binary(8)")
            columns[column] = collation
        return columns

    def _changes(self, table: Table, select: str, new: Mapping[Column, str]) -> list[str]:
        """The ALTER TABLE clauses that make room for the `new` columns of a query."""
        quote = self.dialect.quote
        spelled = {column.name.lower(): column.name for column in new}
        old = {
            replace(column, name=spelled.get(column.name.lower(), column.name)): collation
            for column, collation in self._declared(self.sql(table)).items()
        }
        types = self._next_types(select, list(new), list(old))
        dropped = [column.name for column in old if column.name not in types]
        if dropped and (view := self._view_of(table, dropped)):
            raise InputError(
                f"The view {view} uses columns that {table.name} would lose: {', '.join(dropped)}. "
                "Change or drop it, or use another --model."
            )
        changes = []
        present = {column.name: column for column in old}
        for column, collation in new.items():
            earlier = present.get(column.name)
            name = quote(column.name)
            declared = f"{name} {types[column.name]}{collation}"
            if earlier is None:
                changes.append(f"ADD {declared}")
            elif (earlier.type, old[earlier]) == (types[column.name], collation):
                continue
            elif earlier.resized(column) or earlier.kind == column.kind in ("number", "text"):
                changes.append(f"ALTER COLUMN {declared}")
            else:
                # Even an empty column can be altered only to a type that its own converts to.
                changes += [f"DROP COLUMN {name}", f"ADD {declared}"]
        return changes + [f"DROP COLUMN {quote(name)}" for name in dropped]

    def _fill(self, table: Table, columns: Iterable[Column], select: str, hint: str = "") -> None:
        prefix, rows = nested(select)
        listed = ", ".join(self.dialect.quote(column.name) for column in columns)
        self.write(
            f"{prefix}INSERT INTO {self.sql(table)}{hint} ({listed})\nSELECT * FROM {rows} AS fresh"
        )


ENGINE = SQLServerEngine
