"""A connection to PostgreSQL: its statements, errors, transactions and locks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self, cast

import psycopg
import sqlalchemy
from psycopg.pq import TransactionStatus

from kmeans_sql.backends import server
from kmeans_sql.backends.catalog import Schema, Scratch, Table
from kmeans_sql.backends.engine import LOCK_SECONDS, Engine, LockName, Row, lock_name, value_error
from kmeans_sql.backends.postgresql import POSTGRESQL
from kmeans_sql.errors import BusyError, DatabaseError, InputError, KMeansError

_DEFAULTS = {
    "connect_timeout": 10,
    "fallback_application_name": "kmeans-sql",
    "prepare_threshold": None,
    # A SQL_ASCII database would give bytes for text.
    "client_encoding": "UTF8",
    # A server that has vanished is noticed within two minutes, not two hours.
    "keepalives_idle": 60,
    "keepalives_interval": 6,
}
_SETTINGS = {
    "standard_conforming_strings": "on",
    "extra_float_digits": "3",
    # `expect` turns it on where it helps.
    "jit": "off",
    # The planner cannot know how few rows pruning or sampling passes on from its workers.
    "parallel_tuple_cost": "0",
    "work_mem": "64MB",
}
_TIME_SETTINGS = ("TimeZone", "DateStyle", "IntervalStyle")


class PostgreSQLSession(Engine):
    """The part of `PostgreSQLEngine` that talks to the server."""

    dialect = POSTGRESQL
    driver_error = psycopg.Error

    @classmethod
    def connect(cls, target: Any, create: bool, read_only: bool) -> Self:
        return cls(target)

    def __init__(self, target: str | sqlalchemy.Engine) -> None:
        super().__init__()
        opened = server.connect(target, "postgresql+psycopg", _DEFAULTS)
        self.connection: psycopg.Connection[Row] = opened.connection
        self.location = opened.location
        self._lent = opened.lent
        self.connection.rollback()
        self._autocommit = self.connection.autocommit
        self.connection.autocommit = True
        #: The table that this transaction holds still, and its OID.
        self._pinned: tuple[Table, int] | None = None
        self._many_rows = False

    # Statements

    def _send(self, sql: str) -> list[Row]:
        cursor = self.connection.execute(sql.encode(self.connection.info.encoding), prepare=False)
        return cursor.fetchall() if cursor.description is not None else [(cursor.rowcount,)]

    def read(self, sql: str) -> list[Row]:
        with self._lock_limit():
            return self.query(sql)

    @contextmanager
    def _lock_limit(self) -> Iterator[None]:
        """A transaction, unless one is open, since only there can a setting be local."""
        if self.connection.info.transaction_status != TransactionStatus.IDLE:
            yield
            return
        try:
            self.query(f"BEGIN; SELECT {self.dialect.macro('limit_lock_waits', LOCK_SECONDS)}")
            yield
            self.query("COMMIT")
        except BaseException:
            with suppress(KMeansError), self.deadline.exempt():
                self._rollback()
            raise

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        """Let the transaction go on after an error."""
        self.query("SAVEPOINT kmeans_attempt")
        try:
            yield
        except KMeansError:
            self.query("ROLLBACK TO kmeans_attempt; RELEASE kmeans_attempt")
            raise
        self.query("RELEASE kmeans_attempt")

    def _explain(self, failure: Exception) -> KMeansError:
        diagnosis = cast(psycopg.Error, failure).diag
        message = diagnosis.message_primary or str(failure).splitlines()[0]
        state = diagnosis.sqlstate or ""
        if self.connection.closed or state.startswith(("08", "57P")):
            return BusyError(f"Lost the connection to {self.location}: {message}. Try again.")
        renamed = self._pinned and state in ("42P01", "3F000")
        if renamed or state in ("40001", "40P01", "55P03"):
            return BusyError(f"Another transaction is in the way ({message}). Try again later.")
        if state == "25006":
            return InputError(
                "The connection is read-only. Even --no-write needs temporary tables: "
                "connect to a server that accepts writes."
            )
        if state in ("2BP01", "0A000") and diagnosis.message_detail:
            blocker = diagnosis.message_detail.splitlines()[0]
            return InputError(f"{message}: {blocker}. Change or drop it, or use another --model.")
        if state.startswith("23") and diagnosis.table_name:
            return InputError(f"{message}. Mend the source, or drop that constraint.")
        if state.startswith("22"):
            return value_error(InputError, message)
        # These are raised by users' functions and triggers.
        if state.startswith(("P0", "38", "39")):
            return value_error(DatabaseError, message)
        return DatabaseError(message)

    def cancel(self) -> None:
        self.connection.cancel_safe(timeout=1)

    def _sever(self) -> None:
        with suppress(psycopg.Error):
            server.sever(self.connection.fileno())

    def close(self) -> None:
        if self._lent is None:
            self.connection.close()
            return
        try:
            self.connection.rollback()
            self.connection.autocommit = self._autocommit
        except psycopg.Error:
            self._lent.invalidate()
        self._lent.close()

    # Transactions

    def _begin(self, source: Table | None, lock: LockName | None) -> None:
        # A table is locked before the snapshot is taken: one that is truncated after it reads as
        # empty. Anything else is copied by one statement, with a snapshot of its own.
        self._many_rows = False
        with self._lock_limit():
            settings = self._local_settings()
            pinned = source if source and self._lockable(source) else None
            hold = pinned and f"LOCK TABLE {self.sql(pinned)} IN ACCESS SHARE MODE"
            if hold and lock:
                # Taking the lock would take the snapshot too, so any long wait is here.
                self.lock(*lock, wait=True)
                self.query(hold)
        level = "REPEATABLE READ" if hold else "READ COMMITTED"
        self.query(f"BEGIN ISOLATION LEVEL {level}{settings}")
        if pinned and hold:
            self.query(hold)
            self._pinned = pinned, self._identity(pinned)

    def _local_settings(self) -> str:
        """SET LOCAL for each setting. Call it under the lock limit, which is one of them."""
        ((platform, limit),) = self.query("SELECT version(), current_setting('lock_timeout')")
        settings = {**_SETTINGS, "lock_timeout": limit}
        if self.connection.info.server_version >= 140000 and "linux" in platform:
            # Stop the statement soon after the client is killed.
            settings["client_connection_check_interval"] = "1s"
        return "".join(f"; SET LOCAL {name} = '{value}'" for name, value in settings.items())

    def _lockable(self, table: Table) -> bool:
        readable = f"SELECT has_table_privilege({self._oid(table)}, 'SELECT')"
        return not table.is_view and bool(self.value(readable))

    def _identity(self, table: Table) -> int:
        return int(self.value(f"SELECT {self._oid(table)}::oid"))

    def _oid(self, table: Table) -> str:
        return f"{self.dialect.text(self.sql(table))}::regclass"

    def _before_commit(self) -> None:
        # No lock keeps a schema from being renamed.
        if self._pinned and self._identity(self._pinned[0]) != self._pinned[1]:
            raise BusyError(f"{self._pinned[0]} was replaced during the run. Try again.")

    def _commit(self) -> None:
        self._pinned = None
        super()._commit()

    def _rollback(self) -> None:
        self._pinned = None
        with suppress(psycopg.Error):
            # A signal can arrive between sending a statement and waiting for it.
            if self.connection.info.transaction_status == TransactionStatus.ACTIVE:
                self.cancel()
                while self.connection.pgconn.get_result():
                    pass
        super()._rollback()

    def steady(self, table: Table) -> bool:
        return self._pinned is not None and table == self._pinned[0]

    def expect(self, rows: int, products: int) -> None:
        # Compiling repays itself from a number of rows, but the planner decides by a cost that
        # also grows with the expression. Optimising a long expression never repays itself.
        row_cost = 0.02 + 0.005 * products
        optimise = 1_000_000 * row_cost if products <= 300 else -1
        self._many_rows = rows >= 400_000
        if self._many_rows:
            self.query(
                f"SET LOCAL jit = on; SET LOCAL jit_above_cost = {150_000 * row_cost};\n"
                f"SET LOCAL jit_inline_above_cost = {optimise};\n"
                f"SET LOCAL jit_optimize_above_cost = {optimise}"
            )

    def settings(self) -> dict[str, str]:
        (values,) = self.read(
            "SELECT " + ", ".join(f"current_setting('{n}')" for n in _TIME_SETTINGS)
        )
        return dict(zip(_TIME_SETTINGS, values, strict=True))

    def use_settings(self, settings: Mapping[str, str]) -> None:
        for name in sorted(settings.keys() & _TIME_SETTINGS):
            self.query(f"SET LOCAL {name} = {self.dialect.text(settings[name])}")

    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        key = self.dialect.macro("lock_key", self.dialect.text(lock_name(schema, name)))
        if wait:
            self.query(f"SELECT pg_advisory_xact_lock({key})")
            return True
        return bool(self.value(f"SELECT pg_try_advisory_xact_lock({key})"))

    def scratch_join(self, select: str) -> Scratch:
        # Batches that fit in the processor's cache join in two thirds of the time of one large one.
        # Of the result, the planner needs to know little more than the size.
        self.query("SET LOCAL work_mem = '4MB'; SET LOCAL default_statistics_target = 5")
        kept = self.scratch(select)
        self.query(f"SET LOCAL work_mem = '{_SETTINGS['work_mem']}'; ANALYZE {kept.sql}")
        return kept

    def _create_scratch(self, name: str, select: str, large: bool) -> Scratch:
        if large:
            # Planning locks the tables under a view. The copy itself would take its snapshot first.
            self.query(f"EXPLAIN {select}")
        # Parallel workers cannot read a temporary table. An unlogged one that is dropped before
        # the commit is as private, but needs the right to create it.
        may_create = "SELECT has_schema_privilege(current_schema(), 'CREATE')"
        if (large or self._many_rows) and self.value(may_create):
            return Scratch(name, self.query(f"CREATE UNLOGGED TABLE {name} AS\n{select}")[0][0])
        return super()._create_scratch(name, select, large)
