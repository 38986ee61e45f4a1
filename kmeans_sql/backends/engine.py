"""What every engine provides: one place that runs SQL, transactions, a catalog, and publishing."""

import itertools
import logging
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from kmeans_sql.backends.bookkeeping import Bookkeeping
from kmeans_sql.backends.catalog import Column, Schema, Scratch, Table
from kmeans_sql.backends.deadline import Deadline
from kmeans_sql.backends.dialect import Dialect, Value
from kmeans_sql.errors import DatabaseError, InputError, KMeansError, without_passwords

Row = tuple[Any, ...]
#: A name that `Engine.lock` holds.
LockName = tuple[Schema, str]
LOCK_SECONDS = 30
#: What the record of a run says in place of a message that may quote a value of some row.
REFUSED_VALUE = "The database refused a value. Only the error that the caller got says which."


def lock_name(schema: Schema, name: str) -> str:
    """What a server's lock is called, so that the driver and a procedure take the same one."""
    return f"kmeans-sql {schema.path[-1]} {name}"


def cascade_error(table: Table, child: str) -> InputError:
    """The error for an output whose rows a foreign key would follow."""
    return InputError(
        f"Replacing the rows of {table.name} would change {child}, whose foreign key refers to "
        "it. Drop that foreign key, or use another --model."
    )


def altered_error(table: Table, fault: str) -> InputError:
    """The error for an output that does not hold what was written to it."""
    return InputError(
        f"Nothing was published: {table.name} {fault}. A trigger, a rule or row security on it is "
        "in the way. Change or drop that, or write to another table."
    )


def value_error(kind: type[KMeansError], message: str) -> KMeansError:
    """The error for a database's message that may quote a value of some row."""
    return kind(message, recorded=REFUSED_VALUE)


class Engine(ABC):
    """One connection. It knows nothing of k-means."""

    dialect: Dialect
    #: Where it is connected, without any password.
    location: str
    #: The driver's base exception.
    driver_error: type[Exception]

    @classmethod
    @abstractmethod
    def connect(cls, target: Any, create: bool, read_only: bool) -> Self:
        """Open a URL or borrow a client's connection. Only a file can be created or shared."""

    def __init__(self) -> None:
        self.echo: Callable[[str, float], None] = lambda sql, seconds: None
        self.progress: Callable[[str], None] = lambda message: None
        #: Gets what the user must know even if the command goes on to fail.
        self.notify: Callable[[str], None] = logging.getLogger("kmeans_sql").warning
        self.deadline = Deadline(self._try_cancel, self._sever)
        self._scratch: list[str] = []
        self._scratch_names = (
            f"kmeans_tmp_{os.urandom(4).hex()}_{number}" for number in itertools.count(1)
        )

    # Statements

    def query(self, sql: str) -> list[Row]:
        """Run one statement as it is. One that returns no rows gives its row count."""
        with self.statement(sql):
            return self._send(sql)

    def read(self, sql: str) -> list[Row]:
        """Run a SELECT of ours, under the lock limit and with the settings that suit it."""
        return self.query(sql)

    def write(self, sql: str) -> list[Row]:
        """Run a statement of ours that changes something, as part of any open transaction."""
        return self.query(sql)

    def value(self, sql: str) -> Any:
        """The first value of the first row."""
        return self.read(sql)[0][0]

    def count(self, relation: str) -> int:
        """Count a relation's rows."""
        return int(self.value(f"SELECT {self.dialect.macro('count')} FROM {relation} AS counted"))

    def standalone(self, select: str) -> str:
        """A query as the server takes it from a user."""
        return select

    def sql(self, table: Table) -> str:
        """A table's quoted, qualified name."""
        return self.dialect.quote(*table.schema.path, table.name)

    @contextmanager
    def statement(self, sql: str) -> Iterator[None]:
        """Time and echo the statement that the block runs, and attach it to any error."""
        self.deadline.check()
        started = time.perf_counter()
        try:
            with self.deadline.running():
                yield
        except self.driver_error as failure:
            self.deadline.check()
            error = self._explain(failure)
            if isinstance(error, DatabaseError):
                error.sql = without_passwords(sql)
            raise error from failure
        finally:
            self.echo(sql, time.perf_counter() - started)

    @abstractmethod
    def _send(self, sql: str) -> list[Row]: ...

    @abstractmethod
    def _explain(self, failure: Exception) -> KMeansError:
        """The driver's error as one of ours."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the running statement on the server. Called from another thread."""

    def _try_cancel(self) -> None:
        with suppress(self.driver_error):
            self.cancel()

    def _sever(self) -> None:  # noqa: B027
        """Cut the connection, so that a statement stops waiting. Called from another thread."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection, unless the caller lent it."""

    # Transactions

    @contextmanager
    def transaction(
        self, source: Table | None = None, lock: LockName | None = None
    ) -> Iterator[None]:
        """Run the block in one transaction, which commits unless the block raises.

        `source` is a table that `steady` will be asked to hold still. The `lock` is held
        throughout, also while the source is waited for.
        """
        self._check_idle()
        try:
            self._begin(source, lock)
            if lock:
                self.lock(*lock, wait=True)
            yield
            while self._scratch:
                self.drop_scratch(self._scratch[-1])
            self._before_commit()
            self.deadline.check()
            with self.deadline.exempt():
                self._commit()
        except BaseException:
            with suppress(KMeansError), self.deadline.exempt():
                self._rollback()
            self._scratch.clear()
            raise

    def _check_idle(self) -> None:  # noqa: B027
        """Refuse a lent connection that is inside its owner's transaction."""

    def _begin(self, source: Table | None, lock: LockName | None) -> None:
        self.query("BEGIN TRANSACTION")

    def _before_commit(self) -> None:  # noqa: B027
        """Raise if what other sessions have done makes the commit unsafe."""

    def _commit(self) -> None:
        self.query("COMMIT")

    def _rollback(self) -> None:
        self.query("ROLLBACK")

    @abstractmethod
    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        """Hold a name until the transaction ends. False if another transaction holds it."""

    def steady(self, table: Table) -> bool:
        """Whether every scan of the table in this transaction sees the same rows."""
        return not table.is_view

    def expect(self, rows: int, products: int) -> None:  # noqa: B027
        """Prepare the transaction to scan so many rows, with so many products in each."""

    def settings(self) -> dict[str, str]:
        """The session's settings that decide which day a time falls on, and how it is written."""
        return {}

    def use_settings(self, settings: Mapping[str, str]) -> None:  # noqa: B027
        """Work under some earlier `settings` until the transaction ends."""

    # Scratch tables

    def scratch(self, select: str, large: bool = False) -> Scratch:
        """Keep a query's rows until `drop_scratch` or the end of the transaction.

        `large` marks a copy of the source, which is worth scanning in parallel.
        """
        made = self._create_scratch(next(self._scratch_names), select, large)
        self._scratch.append(made.sql)
        return made

    def scratch_join(self, select: str) -> Scratch:
        """Keep the few rows that are left of a join of two large relations, for further joins."""
        return self.scratch(select)

    def _create_scratch(self, name: str, select: str, large: bool) -> Scratch:
        return Scratch(name, self.query(f"CREATE TEMPORARY TABLE {name} AS\n{select}")[0][0])

    def drop_scratch(self, name: str) -> None:
        """Drop a scratch table before its transaction ends."""
        self._scratch.remove(name)
        self.query(f"DROP TABLE {name}")

    # Catalog

    @abstractmethod
    def schemas(self) -> list[Schema]:
        """Every schema, the searched ones first and in their order."""

    @abstractmethod
    def default_schema(self) -> Schema:
        """Where an unqualified CREATE TABLE goes."""

    @abstractmethod
    def tables(self, schema: Schema) -> list[Table]:
        """The schema's tables and views."""

    @abstractmethod
    def columns(self, select: str) -> list[Column]:
        """The columns of a query, which is not run. Anything but one query is an error."""

    @abstractmethod
    def primary_key(self, table: Table) -> tuple[str, ...]:
        """The columns of a table's primary key, if it has one."""

    @abstractmethod
    def reads(self, select: str, table: Table) -> bool:
        """Whether the query depends on the table, through views too."""

    def table_columns(self, table: Table) -> list[Column]:
        """The columns of a table or view."""
        return self.columns(f"SELECT * FROM {self.sql(table)}")

    def readable_columns(self, table: Table) -> list[str] | None:
        """The columns that this user may read, or None if that is all of them or none."""
        return None

    def limited_role(self, select: str) -> str:
        """The user's name if row security may hide rows of the query from them, else ""."""
        return ""

    def binds(self, view: Table) -> bool:
        """Whether a view can still be read, on an engine that lets its tables change under it."""
        try:
            self.table_columns(view)
        except DatabaseError:
            self.deadline.check()
            return False
        return True

    def is_unique(self, relation: str, columns: Sequence[Column]) -> bool:
        """Whether the columns tell every row apart and hold no NULL."""
        names = [self.dialect.quote(column.name) for column in columns]
        return self._all_differ(relation, names)

    def _all_differ(self, relation: str, values: Sequence[str]) -> bool:
        return not self.value(self.dialect.render("repeated", relation=relation, names=values))

    # Writing

    def bookkeeping(self, schema: Schema) -> Bookkeeping:
        """The bookkeeping tables of a schema."""
        return Bookkeeping(self, schema)

    def check_name(self, name: str, option: str) -> None:
        """Refuse a table name that this database cannot hold. `option` is what changes it."""
        if len(name.encode()) > self.dialect.max_name_bytes:
            raise InputError(
                f"The table name {name} is longer than the {self.dialect.max_name_bytes} bytes "
                f"that this database keeps. Give a shorter {option}."
            )

    def new_name(self, table: Table) -> str:
        """The name for a CREATE TABLE that this transaction writes itself, and for filling it."""
        return self.sql(table)

    def create_table(self, table: Table, select: str) -> None:
        """Make a new table from a query's rows."""
        self.write(f"CREATE TABLE {self.sql(table)} AS\n{select}")

    @abstractmethod
    def replace_table(self, table: Table, select: str) -> None:
        """Give an existing table the query's columns and rows.

        Its views, grants and indexes survive, and readers see the old rows or the new. A column
        keeps its type while that holds the values.
        """

    def can_hold(self, old: Column, select: str, new: Column) -> bool:
        """Whether a table's `old` column can take the values of a query's `new` one as it is."""
        return old.type == new.type or (old.resized(new) and self._fits(select, new, old.type))

    def _fits(self, select: str, column: Column, old: str) -> bool:
        """Whether the type `old` holds every value of a query's column unchanged."""
        misfit = self.dialect.macro("misfit", self.dialect.quote(column.name), column.type, old)
        return not self.count(f"(SELECT 1 AS found FROM (\n{select}\n) AS fresh WHERE {misfit})")

    def _next_types(
        self, select: str, new: Sequence[Column], old: Sequence[Column]
    ) -> dict[str, str]:
        """The type of each `new` column of a query, in a table that has the `old` ones."""
        present = {column.name: column for column in old}
        types = {column.name: column.type for column in new}
        for column in new:
            earlier = present.get(column.name, column)
            if self.can_hold(earlier, select, column):
                types[column.name] = earlier.type
        return types

    def append_rows(self, table: Table, columns: Sequence[str], select: str) -> int:
        """Add a query's rows to a table, and count those that arrived."""
        listed = ", ".join(map(self.dialect.quote, columns))
        return int(self.write(f"INSERT INTO {self.sql(table)} ({listed})\n{select}")[0][0])

    def delete_where(self, table: Table, condition: str) -> None:
        """Remove the rows that meet a condition, which is never NULL."""
        self.prepare_change(table)
        self.write(f"DELETE FROM {self.written(table)} WHERE {condition}")

    def is_referenced(self, table: Table) -> bool:
        """Whether a foreign key refers to the table."""
        return False

    def prefers_reinsertion(self, table: Table) -> bool:
        """Whether to delete and insert a changed row, since that is quicker and no one can tell."""
        return False

    def has_triggers(self, tables: Sequence[Table]) -> bool:
        """Whether writing to one of these tables may do more, or less, than the statement says."""
        return True

    def refuse_cascades(self, table: Table) -> None:  # noqa: B027
        """Refuse a table whose deleted rows a foreign key would follow into another."""

    def is_settled(self, table: Table) -> bool:
        """Whether the rows that a reader finds are known to be committed ones."""
        return True

    def drop_table(self, table: Table) -> None:
        """Drop a table, as part of any open transaction."""
        self.write(f"DROP TABLE {self.sql(table)}")

    def confirm_rows(self, table: Table, expected: int) -> None:
        """Refuse a table that does not hold as many rows as this transaction left in it."""
        if (found := self.count(self.written(table))) != expected:
            raise altered_error(table, f"holds {found:,} rows where it should hold {expected:,}")

    def prepare_change(self, table: Table) -> None:  # noqa: B027
        """Make an existing table's rows ready to be updated or deleted, or refuse."""

    def protect(self, table: Table, select: str, like: Table | None = None) -> list[str]:
        """Keep a new table from those who may not read all of the query that it comes from.

        If it goes with another table, it is `like` that one instead, and gets its grants.
        Returns the GRANT statements that were left out.
        """
        return []

    def is_replicated(self, table: Table) -> bool:
        """Whether other servers follow the table row by row, and so must find each row."""
        return False

    def identify_rows(self, table: Table, key: Sequence[str]) -> None:  # noqa: B027
        """Let those servers find the rows of a replicated table by its unique key."""

    def written(self, table: Table) -> str:
        """Where this transaction reads the table's own rows, with those that it has written."""
        return self.sql(table)

    def insert(self, table: Table, columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
        """Add a modest number of rows, as literals."""
        names = ", ".join(map(self.dialect.quote, columns))
        values = (f"({', '.join(map(self.dialect.literal, row))})" for row in rows)
        while batch := list(itertools.islice(values, 1000)):
            self.write(f"INSERT INTO {self.sql(table)} ({names}) VALUES\n" + ",\n".join(batch))

    def update(self, table: Table, match: Mapping[str, Value], values: Mapping[str, Value]) -> int:
        """Set columns in the matching rows, and count those rows."""
        changes = self._equalities(values, ", ")
        condition = self._equalities(match, " AND ")
        return int(
            self.write(f"UPDATE {self.written(table)} SET {changes} WHERE {condition}")[0][0]
        )

    def delete(self, table: Table, match: Mapping[str, Value]) -> None:
        """Remove the matching rows."""
        self.write(f"DELETE FROM {self.sql(table)} WHERE {self._equalities(match, ' AND ')}")

    def select(self, table: Table, columns: str, match: Mapping[str, Value]) -> list[Row]:
        """Read some columns of the matching rows."""
        condition = f" WHERE {self._equalities(match, ' AND ')}" if match else ""
        return self.read(f"SELECT {columns} FROM {self.written(table)}{condition}")

    def _equalities(self, values: Mapping[str, Value], separator: str) -> str:
        quote = self.dialect.quote
        literal = self.dialect.literal
        return separator.join(f"{quote(name)} = {literal(value)}" for name, value in values.items())
