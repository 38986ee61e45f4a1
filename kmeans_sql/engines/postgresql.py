"""PostgreSQL, through psycopg. All state is local to one transaction, as PgBouncer needs."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import psycopg
import sqlalchemy

from kmeans_sql.engines import server
from kmeans_sql.engines.base import LOCK_SECONDS, Engine, Row, cascade_error, lock_name
from kmeans_sql.engines.catalog import Column, Kind, Schema, Scratch, Table
from kmeans_sql.errors import BusyError, DatabaseError, InputError, KMeansError
from kmeans_sql.sql.dialects.postgresql import POSTGRESQL

_KINDS: dict[str, Kind] = {"N": "number", "B": "number", "S": "text", "E": "text", "D": "time"}
_SETTINGS = {
    "lock_timeout": f"{LOCK_SECONDS}s",
    "standard_conforming_strings": "on",
    "extra_float_digits": "3",
    # `expect` turns it on where it helps.
    "jit": "off",
    # The planner cannot know how few rows a fold or a sample passes on from its workers.
    "parallel_tuple_cost": "0",
    "work_mem": "64MB",
}


class PostgreSQLEngine(Engine):
    dialect = POSTGRESQL
    driver_error = psycopg.Error

    def __init__(self, target: str | sqlalchemy.Engine) -> None:
        super().__init__()
        defaults = {
            "connect_timeout": 10,
            "fallback_application_name": "kmeans-sql",
            "prepare_threshold": None,
        }
        self._pooled, self.location = server.connect(target, "postgresql+psycopg", defaults)
        self.connection = cast("psycopg.Connection[Row]", self._pooled.driver_connection)
        self.connection.rollback()
        self._autocommit = self.connection.autocommit
        self.connection.autocommit = True
        self._pinned: Table | None = None
        self._many_rows = False

    def _send(self, sql: str) -> list[Row]:
        cursor = self.connection.execute(sql.encode(self.connection.info.encoding), prepare=False)
        return cursor.fetchall() if cursor.description is not None else [(cursor.rowcount,)]

    def _explain(self, failure: Exception) -> KMeansError:
        diagnosis = cast(psycopg.Error, failure).diag
        message = diagnosis.message_primary or str(failure).splitlines()[0]
        state = diagnosis.sqlstate or ""
        if self.connection.closed or state.startswith(("08", "57P")):
            return BusyError(f"Lost the connection to {self.location}: {message}. Try again.")
        if state in ("40001", "40P01", "55P03"):
            return BusyError(f"Another transaction is in the way ({message}). Try again later.")
        if state == "25006":
            return InputError(
                "The connection is read-only. Even --no-write needs temporary tables: "
                "connect to a server that accepts writes."
            )
        if state in ("2BP01", "0A000") and diagnosis.message_detail:
            blocker = diagnosis.message_detail.splitlines()[0]
            return InputError(f"{message}: {blocker}. Change or drop it, or use another --model.")
        return InputError(message) if state.startswith("22") else DatabaseError(message)

    def cancel(self) -> None:
        self.connection.cancel_safe()

    def close(self) -> None:
        if self.connection.closed:
            self._pooled.invalidate()
        else:
            self.connection.rollback()
            self.connection.autocommit = self._autocommit
        self._pooled.close()

    def _begin(self, source: Table | None) -> None:
        # A table is locked before the snapshot is taken: one that is truncated after it reads as
        # empty. Anything else is copied by one statement, with a snapshot of its own.
        self._pinned = source if source and not source.is_view and self._lockable(source) else None
        level = "REPEATABLE READ" if self._pinned else "READ COMMITTED"
        settings, self._many_rows = dict(_SETTINGS), False
        if self.connection.info.server_version >= 140000 and "linux" in self._platform():
            # Stop the statement soon after the client is killed.
            settings["client_connection_check_interval"] = "1s"
        local = "".join(f"; SET LOCAL {name} = '{value}'" for name, value in settings.items())
        self.query(f"BEGIN ISOLATION LEVEL {level}{local}")
        if self._pinned:
            self.query(f"LOCK TABLE {self.sql(self._pinned)} IN ACCESS SHARE MODE")

    def _platform(self) -> str:
        return str(self.value("SELECT version()"))

    def _lockable(self, table: Table) -> bool:
        return bool(self.value(f"SELECT has_table_privilege({self._oid(table)}, 'SELECT')"))

    def steady(self, table: Table) -> bool:
        return table == self._pinned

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

    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        key = (
            f"('x' || left(md5({self.dialect.text(lock_name(schema, name))}), 16))::bit(64)::bigint"
        )
        if wait:
            self.query(f"SELECT pg_advisory_xact_lock({key})")
            return True
        return bool(self.value(f"SELECT pg_try_advisory_xact_lock({key})"))

    def _create_scratch(self, name: str, select: str, large: bool) -> Scratch:
        if large:
            # Planning locks the tables under a view. The copy itself would take its snapshot first.
            self.query(f"EXPLAIN {select}")
        # Parallel workers cannot read a temporary table. An unlogged one that is dropped before
        # the commit is as private, but needs the right to create it.
        may_create = "SELECT has_schema_privilege(current_schema(), 'CREATE')"
        if (large or self._many_rows) and self.value(may_create):
            return Scratch(name, self.value(f"CREATE UNLOGGED TABLE {name} AS\n{select}"))
        return super()._create_scratch(name, select, large)

    def schemas(self) -> list[Schema]:
        rows = self.query(
            "SELECT nspname, array_position(current_schemas(true), nspname) AS place\n"
            "FROM pg_catalog.pg_namespace WHERE nspname <> 'pg_catalog' ORDER BY place, nspname"
        )
        return [Schema((name,), (name,), place is not None) for name, place in rows]

    def default_schema(self) -> Schema:
        name = self.value("SELECT current_schema()")
        if name is None:
            raise InputError("The search path names no schema that exists. Give --schema.")
        return Schema((name,), (name,), searched=True)

    def tables(self, schema: Schema) -> list[Table]:
        # A foreign table, or a partition that is one, is outside the snapshot.
        rows = self.query(
            "SELECT relname, relkind NOT IN ('r', 'p') FROM pg_catalog.pg_class\n"
            "JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace\n"
            f"WHERE nspname = {self.dialect.text(schema.path[0])}"
            " AND relkind IN ('r', 'p', 'v', 'm', 'f')"
        )
        return [Table(schema, name, is_view) for name, is_view in rows]

    def columns(self, select: str) -> list[Column]:
        sql = f"SELECT * FROM (\n{select}\n) AS described LIMIT 0"
        with self.statement(sql):
            # Binary results need the extended protocol, which refuses a second statement.
            encoded = sql.encode(self.connection.info.encoding)
            result = self.connection.execute(encoded, prepare=False, binary=True).pgresult
        assert result is not None
        fields = range(result.nfields)
        types = ", ".join(f"({i}, {result.ftype(i)}::oid, {result.fmod(i)})" for i in fields)
        described = self.query(
            "SELECT format_type(oid, modifier),\n"
            "    CASE typname WHEN 'uuid' THEN 'S' ELSE typcategory END\n"
            f"FROM (VALUES {types}) AS fields (place, type_id, modifier)\n"
            "JOIN pg_catalog.pg_type ON oid = type_id ORDER BY place"
        )
        found = [(result.fname(i) or b"").decode(self.connection.info.encoding) for i in fields]
        return [
            Column(name, sql_type, _KINDS.get(category, "other"))
            for name, (sql_type, category) in zip(found, described, strict=True)
        ]

    def primary_key(self, table: Table) -> tuple[str, ...]:
        rows = self.query(
            "SELECT attname FROM pg_catalog.pg_constraint\n"
            "JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)\n"
            f"WHERE conrelid = {self._oid(table)} AND contype = 'p'\n"
            "ORDER BY array_position(conkey, attnum)"
        )
        return tuple(name for (name,) in rows)

    def reads(self, select: str, table: Table) -> bool:
        (plan,) = self.value(f"EXPLAIN (FORMAT JSON, VERBOSE) {select}")
        return (table.schema.path[0], table.name) in _scanned(plan["Plan"])

    def is_unique(self, relation: str, columns: Sequence[Column]) -> bool:
        # Sorting text is slow, and values whose hashes all differ do too.
        if len(columns) == 1 and columns[0].kind == "text":
            hashed = f"hashtextextended(CAST({self.dialect.quote(columns[0].name)} AS TEXT), 0)"
            if self._all_differ(relation, [hashed]):
                return True
        if len(columns) == 1 and columns[0].type in ("integer", "bigint"):
            # Bitmaps are quicker than a sort where the values lie close, as serial numbers do.
            shape = {"relation": relation, "name": self.dialect.quote(columns[0].name)}
            if (
                repeated := self.value(self.dialect.render("repeated_serials", **shape))
            ) is not None:
                return not repeated
        return super().is_unique(relation, columns)

    def replace_table(self, table: Table, select: str) -> None:
        # TRUNCATE or a new table would show an older snapshot no rows, so rows are replaced.
        name, quote = self.sql(table), self.dialect.quote
        for (child,) in self.query(
            "SELECT conrelid::regclass::text FROM pg_catalog.pg_constraint\n"
            f"WHERE confrelid = {self._oid(table)} AND confdeltype IN ('c', 'n', 'd')"
        ):
            raise cascade_error(table, child)
        old = {column.name: column.type for column in self.table_columns(table)}
        new = {column.name: column.type for column in self.columns(select)}
        changes = [f"DROP COLUMN {quote(column)}" for column in old if column not in new]
        for column, sql_type in new.items():
            if column not in old:
                changes.append(f"ADD COLUMN {quote(column)} {sql_type}")
            elif old[column] != sql_type:
                changes.append(f"ALTER COLUMN {quote(column)} TYPE {sql_type} USING NULL")
        self.query(f"DELETE FROM {name}")
        if changes:
            self.query(f"ALTER TABLE {name} {', '.join(changes)}")
        self.query(f"INSERT INTO {name} ({', '.join(map(quote, new))})\n{select}")

    def _oid(self, table: Table) -> str:
        return f"{self.dialect.text(self.sql(table))}::regclass"


def _scanned(plan: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    yield plan.get("Schema"), plan.get("Relation Name")
    for child in plan.get("Plans", ()):
        yield from _scanned(child)
