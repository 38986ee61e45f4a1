"""DuckDB, through its own client. A transaction is a snapshot, and the file has one writer."""

import json
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import duckdb

from kmeans_sql.backends.catalog import Column, Kind, Schema, Table, kind_of
from kmeans_sql.backends.duckdb import DUCKDB
from kmeans_sql.backends.engine import LOCK_SECONDS, Engine, Row, value_error
from kmeans_sql.errors import BusyError, DatabaseError, InputError, KMeansError
from kmeans_sql.names import split

_KINDS: dict[Kind, str] = {
    "number": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN|BIGNUM",
    "text": r"VARCHAR|UUID|ENUM\(.*\)",
    "time": r"DATE|TIMESTAMP[A-Z_ ]*",
}
_CONSTRAINT_ADVICE = " Mend the source, or drop that constraint."
# Only one process can have a file open for writing, so locks need not leave the process.
_LOCKS: dict[tuple[str, Schema, str], threading.Lock] = {}


@contextmanager
def interruptible(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Stop the statement on Ctrl-C, and raise KeyboardInterrupt for it."""
    try:
        yield
    except RuntimeError as failure:
        # This is how the client reports Ctrl-C. Its worker threads are still running.
        if "interrupted" not in str(failure):
            raise
        connection.interrupt()
        raise KeyboardInterrupt from None


class DuckDBEngine(Engine):
    """A connection to a DuckDB file, or to one in memory."""

    dialect = DUCKDB
    driver_error = duckdb.Error

    def __init__(self, connection: duckdb.DuckDBPyConnection, owned: bool = False) -> None:
        super().__init__()
        self.connection = connection
        self._owned = owned
        self._held: list[threading.Lock] = []
        #: The session's own time zone, while a transaction works in another.
        self._own_settings: dict[str, str] = {}
        self._path = self.value(
            "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
        )
        self.location = self._path or "an in-memory DuckDB database"

    @classmethod
    def connect(cls, target: Any, create: bool, read_only: bool) -> Self:
        if isinstance(target, str) or hasattr(target, "url"):
            path = re.sub(r"^duckdb(\+\w+)?:///?", "", str(getattr(target, "url", target)))
            return cls._open(path or ":memory:", create, read_only)
        return cls(target)

    @classmethod
    def _open(cls, path: str, create: bool = False, read_only: bool = False) -> Self:
        if path == ":memory:":
            read_only = False
        elif not create and not Path(path).exists():
            raise InputError(
                f"The DuckDB file {path} does not exist. Name a database with --url, "
                "or make this one with `kmeans-sql demo` or `kmeans-sql load`."
            )
        elif Path(path).suffix.lower() in (".csv", ".tsv", ".parquet", ".json", ".xlsx"):
            # DuckDB would open it as a view in memory, and the results would be lost.
            raise InputError(f"{path} is not a database. Pass it with --file instead of --url.")
        try:
            connection = duckdb.connect(path, read_only=read_only)
        except duckdb.Error as failure:
            if re.search("lock on file|another process|already open", str(failure)):
                raise BusyError(
                    f"{path} is locked by another program. Close it there and try again."
                ) from failure
            raise InputError(f"Cannot open {path}: {_message(failure)}") from failure
        connection.execute("SET enable_progress_bar = false")
        engine = cls(connection, owned=True)
        engine.location = path if engine._path else engine.location
        return engine

    def _send(self, sql: str) -> list[Row]:
        with interruptible(self.connection):
            return self.connection.execute(sql).fetchall()

    def _explain(self, failure: Exception) -> KMeansError:
        message = _message(failure)
        if isinstance(failure, duckdb.TransactionException) and "onflict" in message:
            return BusyError("Another transaction is changing the same tables. Try again later.")
        if "read-only" in message:
            return InputError("The database is read-only. Open it for writing, or use --no-write.")
        if isinstance(failure, duckdb.ConversionException | duckdb.OutOfRangeException):
            return value_error(InputError, message)
        if isinstance(failure, duckdb.ConstraintException):
            return value_error(InputError, message + _CONSTRAINT_ADVICE)
        if isinstance(failure, duckdb.InvalidInputException):
            return value_error(DatabaseError, message)
        return DatabaseError(message)

    def cancel(self) -> None:
        self.connection.interrupt()

    def close(self) -> None:
        if self._owned:
            self.connection.close()

    def _check_idle(self) -> None:
        current = "SELECT txid_current()"
        if not self._owned and self.value(current) == self.value(current):
            raise InputError("The connection is inside a transaction. Commit it first.")

    def _commit(self) -> None:
        super()._commit()
        self._release()

    def _rollback(self) -> None:
        try:
            super()._rollback()
        finally:
            self._release()

    def _release(self) -> None:
        while self._held:
            self._held.pop().release()
        if self._own_settings:
            self.use_settings(self._own_settings)
            self._own_settings = {}

    def settings(self) -> dict[str, str]:
        return {"TimeZone": self.value("SELECT current_setting('TimeZone')")}

    def use_settings(self, settings: Mapping[str, str]) -> None:
        if "TimeZone" in settings and (own := self.settings()) != settings:
            self._own_settings = self._own_settings or own
            self.query(f"SET SESSION TimeZone = {self.dialect.text(settings['TimeZone'])}")

    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        database = self._path or str(id(self.connection))
        lock = _LOCKS.setdefault((database, schema, name), threading.Lock())
        if lock not in self._held and lock.acquire(timeout=LOCK_SECONDS if wait else 0):
            self._held.append(lock)
        return lock in self._held

    def schemas(self) -> list[Schema]:
        rows = self.query(
            "SELECT database_name, schema_name, database_name = current_database(),\n"
            "    in_search_path(database_name, schema_name) AS searched\n"
            "FROM duckdb_schemas() WHERE database_name <> 'system'\n"
            "ORDER BY searched DESC, database_name <> 'temp', schema_name <> current_schema()"
        )
        return [
            Schema((database, name), (name,) if here else (database, name), searched)
            for database, name, here, searched in rows
        ]

    def default_schema(self) -> Schema:
        ((database, name),) = self.query("SELECT current_database(), current_schema()")
        return Schema((database, name), (name,), searched=True)

    def tables(self, schema: Schema) -> list[Table]:
        place = self._place(schema)
        rows = self.query(
            f"SELECT table_name, false FROM duckdb_tables() WHERE {place}\n"
            f"UNION ALL SELECT view_name, true FROM duckdb_views() WHERE {place} AND NOT internal"
        )
        return [Table(schema, name, is_view) for name, is_view in rows]

    def columns(self, select: str) -> list[Column]:
        with self.statement(select):
            if len(self.connection.extract_statements(select)) != 1:
                raise InputError("Give one SELECT, with no semicolon inside it.")
            described = self._send(f"DESCRIBE {select}")
        return [
            Column(name, sql_type, kind_of(sql_type, _KINDS)) for name, sql_type, *_ in described
        ]

    def primary_key(self, table: Table) -> tuple[str, ...]:
        rows = self.query(
            "SELECT constraint_column_names FROM duckdb_constraints()\n"
            f"WHERE {self._naming(table)} AND constraint_type = 'PRIMARY KEY'"
        )
        return tuple(rows[0][0]) if rows else ()

    def reads(self, select: str, table: Table) -> bool:
        # The optimiser can prune a scan, so ask for the plan before it.
        setting = self.dialect.text(self.value("SELECT current_setting('explain_output')"))
        self.query("SET explain_output = 'all'")
        try:
            plan = self.query(f"EXPLAIN (FORMAT json) {select}")[0][1]
        finally:
            self.query(f"SET explain_output = {setting}")
        return table.name.lower() in map(str.lower, _scanned(plan))

    def is_unique(self, relation: str, columns: Sequence[Column]) -> bool:
        # Integers in a narrow range are counted in a bitmap, many times faster than by hashing.
        if len(columns) == 1 and re.fullmatch("U?(INTEGER|BIGINT)", columns[0].type):
            name = self.dialect.quote(columns[0].name)
            rows = f"{relation} AS source"
            ((count, low, high),) = self.query(
                f"SELECT count(*), min({name}), max({name}) FROM {rows}"
            )
            if low is not None and high - low < min(64 * count, 999_999_999):
                bounds = f"{low}::{columns[0].type}, {high}::{columns[0].type}"
                bits = self.value(f"SELECT bit_count(bitstring_agg({name}, {bounds})) FROM {rows}")
                return bool(bits == count)
        return super().is_unique(relation, columns)

    def is_referenced(self, table: Table) -> bool:
        name = self.dialect.text(table.name)
        referring = f"{self._place(table.schema)} AND lower(referenced_table) = lower({name})"
        return bool(self.query(f"SELECT 1 FROM duckdb_constraints() WHERE {referring}"))

    def prefers_reinsertion(self, table: Table) -> bool:
        # An update has its whole columns stored anew. Under an index, deleted rows keep their room.
        indexes = f"SELECT index_count FROM duckdb_tables() WHERE {self._naming(table)}"
        return not (self.value(indexes) or self._triggers(table))

    def _triggers(self, table: Table) -> list[str]:
        if int(duckdb.__version__.partition(".")[0]) < 2:
            return []
        rows = self.query(f"SELECT trigger_name FROM duckdb_triggers() WHERE {self._naming(table)}")
        return [name for (name,) in rows]

    def replace_table(self, table: Table, select: str) -> None:
        old = self.table_columns(table)
        types = self._next_types(select, self.columns(select), old)
        same_columns = list(types.items()) == [(column.name, column.type) for column in old]
        triggers = self._triggers(table)
        if not triggers:
            self._make_anew(table, select, types, same_columns)
        elif same_columns:
            self.query(f"DELETE FROM {self.sql(table)}")
            self.append_rows(table, list(types), select)
        else:
            raise InputError(
                f"Changing the columns of {table.name} would drop its trigger {triggers[0]}. "
                "Drop the trigger and make it again afterwards, or use another --model."
            )

    def _make_anew(
        self, table: Table, select: str, types: Mapping[str, str], same_columns: bool
    ) -> None:
        """Replace the table itself. Deleting rows is slow under an index, and grows the file."""
        name = self.sql(table)
        naming = self._naming(table)
        indexes = self.query(f"SELECT index_name, sql FROM duckdb_indexes() WHERE {naming}")
        comment, definition = self.query(
            f"SELECT comment, sql FROM duckdb_tables() WHERE {naming}"
        )[0]
        remarks = self.query(
            f"SELECT column_name, comment FROM duckdb_columns() WHERE {naming} AND comment NOTNULL"
        )
        if same_columns:
            self.query(f"DROP TABLE {name}; CREATE TABLE {name} {_after_name(definition)}")
        elif view := self._breaking_view(self._redefinition(table, types)):
            raise InputError(
                f"The view {view} uses columns that {table.name} would lose. "
                "Change or drop the view, or use another --model."
            )
        self.query(f"INSERT INTO {name}\n{select}")
        for column, remark in remarks:
            if column in types:
                quoted = self.dialect.quote(column)
                text = self.dialect.text(remark)
                self.query(f"COMMENT ON COLUMN {name}.{quoted} IS {text}")
        if comment is not None:
            self.query(f"COMMENT ON TABLE {name} IS {self.dialect.text(comment)}")
        for index, statement in indexes:
            unique = "UNIQUE " if statement.startswith("CREATE UNIQUE") else ""
            columns = _after_name(statement)
            try:
                self.query(f"CREATE {unique}INDEX {self.dialect.quote(index)} ON {name} {columns}")
            except (DatabaseError, InputError) as error:
                fault = f"The index {index} does not fit the new {table.name}"
                advice = "Drop the index, or use another --model."
                raise InputError(
                    f"{fault}: {error.args[0].removesuffix(_CONSTRAINT_ADVICE)} {advice}",
                    recorded=f"{fault}. {advice}",
                ) from error

    def _redefinition(self, table: Table, types: Mapping[str, str]) -> str:
        """Statements that make the table anew with other columns, and the constraints on those."""
        constraints = self.query(
            "SELECT constraint_type, constraint_text, constraint_column_names\n"
            f"FROM duckdb_constraints() WHERE {self._naming(table)} ORDER BY constraint_index"
        )
        required = [columns[0] for kind, _, columns in constraints if kind == "NOT NULL"]
        parts = [
            f"{self.dialect.quote(column)} {sql_type}{' NOT NULL' if column in required else ''}"
            for column, sql_type in types.items()
        ]
        parts += [
            text
            for kind, text, columns in constraints
            if kind != "NOT NULL" and set(columns) <= set(types)
        ]
        return f"DROP TABLE {self.sql(table)}; CREATE TABLE {self.sql(table)} ({', '.join(parts)})"

    def drop_table(self, table: Table) -> None:
        if view := self._breaking_view(f"DROP TABLE {self.sql(table)}"):
            raise InputError(f"The view {view} reads {table.name}. Change or drop the view.")

    def _breaking_view(self, statement: str) -> Table | None:
        """Run a statement, and return a view that it broke. DuckDB itself does not check."""
        tables = (table for schema in self.schemas() for table in self.tables(schema))
        views = [table for table in tables if table.is_view and self.binds(table)]
        self.query(statement)
        return next((view for view in views if not self.binds(view)), None)

    def _place(self, schema: Schema) -> str:
        database, name = map(self.dialect.text, schema.path)
        return f"database_name = {database} AND schema_name = {name}"

    def _naming(self, table: Table) -> str:
        name = self.dialect.text(table.name)
        return f"{self._place(table.schema)} AND lower(table_name) = lower({name})"


def _after_name(statement: str) -> str:
    """A CREATE statement from its first parenthesis outside a quoted name."""
    return re.sub(r'^(?:"[^"]*"|[^"(])*', "", statement)


def _scanned(plan: str) -> list[str]:
    """The names of the tables in a plan."""
    found = (json.loads(name) for name in re.findall(r'"Table": ("(?:[^"\\]|\\.)*")', plan))
    return [split(name, ".")[-1] for name in found]


def _message(failure: Exception) -> str:
    """The message without the excerpt of SQL that follows it."""
    return " ".join(str(failure).split("\n\n")[0].splitlines()[:2])


ENGINE = DuckDBEngine
