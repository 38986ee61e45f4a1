"""What every engine provides: one place that runs SQL, transactions, a catalog, and publishing."""

import itertools
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kmeans_sql.engines.catalog import Column, Schema, Scratch, Table
from kmeans_sql.errors import DatabaseError, InputError, KMeansError
from kmeans_sql.sql.dialect import Dialect, Value

Row = tuple[Any, ...]
LOCK_SECONDS = 30


def lock_name(schema: Schema, name: str) -> str:
    """What a server's lock is called, so that the driver and a procedure take the same one."""
    return f"kmeans-sql {schema.path[-1]} {name}"


def cascade_error(table: Table, child: str) -> InputError:
    return InputError(
        f"Replacing the rows of {table.name} would change {child}, whose foreign key refers to "
        "it. Drop that foreign key, or use another --model."
    )


class Engine(ABC):
    """One connection. It knows nothing of k-means."""

    dialect: Dialect
    #: Where it is connected, without any password.
    location: str
    #: The driver's base exception.
    driver_error: type[Exception]

    def __init__(self) -> None:
        self.echo: Callable[[str, float], None] = lambda sql, seconds: None
        self.progress: Callable[[str], None] = lambda message: None
        self._timed_out: float | None = None
        self._scratch: list[str] = []
        self._scratch_names = (
            f"kmeans_tmp_{os.urandom(4).hex()}_{number}" for number in itertools.count(1)
        )

    # Statements

    def query(self, sql: str) -> list[Row]:
        """Run one statement. One that returns no rows gives its row count as its only value."""
        with self.statement(sql):
            return self._send(sql)

    def value(self, sql: str) -> Any:
        """The first value of the first row."""
        return self.query(sql)[0][0]

    def count(self, relation: str) -> int:
        return int(self.value(f"SELECT {self.dialect.macro('count')} FROM {relation} AS counted"))

    def standalone(self, select: str) -> str:
        """A query as the server takes it from a user."""
        return select

    def sql(self, table: Table) -> str:
        """A table's quoted, qualified name."""
        return self.dialect.quote(*table.schema.path, table.name)

    @contextmanager
    def statement(self, sql: str) -> Iterator[None]:
        """Every statement passes here to be timed, echoed and attached to its error."""
        self._check_time()
        started = time.perf_counter()
        try:
            yield
        except self.driver_error as failure:
            self._check_time()
            error = self._explain(failure)
            if isinstance(error, DatabaseError):
                error.sql = sql
            raise error from failure
        finally:
            self.echo(sql, time.perf_counter() - started)

    def _check_time(self) -> None:
        if self._timed_out is not None:
            raise DatabaseError(
                f"Cancelled after {self._timed_out:g} s; nothing was changed. Raise --timeout."
            )

    @abstractmethod
    def _send(self, sql: str) -> list[Row]: ...

    @abstractmethod
    def _explain(self, failure: Exception) -> KMeansError:
        """The driver's error as one of ours."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the running statement on the server. Called from another thread."""

    @abstractmethod
    def close(self) -> None:
        """Close the connection, unless the caller lent it."""

    # Transactions

    @contextmanager
    def transaction(
        self, source: Table | None = None, timeout: float | None = None
    ) -> Iterator[None]:
        """All or nothing. `source` is a table that `steady` will be asked to hold still."""
        finished = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(timeout, finished), daemon=True)
        self._check_idle()
        try:
            try:
                if timeout is not None:
                    watcher.start()
                self._begin(source)
                yield
                while self._scratch:
                    self.drop_scratch(self._scratch[-1])
            finally:
                finished.set()
                if watcher.is_alive():
                    watcher.join()
                self._timed_out = None
            self._commit()
        except BaseException:
            with suppress(KMeansError):
                self._rollback()
            self._scratch.clear()
            raise

    def _watch(self, timeout: float, finished: threading.Event) -> None:
        # Cancel again and again: a request that arrives between two statements is lost.
        wait = timeout
        while not finished.wait(wait):
            self._timed_out, wait = timeout, 0.2
            with suppress(self.driver_error):
                self.cancel()

    def _check_idle(self) -> None:  # noqa: B027
        """Refuse a lent connection that is inside its owner's transaction."""

    def _begin(self, source: Table | None) -> None:
        self.query("BEGIN TRANSACTION")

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
        """A hint: this transaction will scan so many rows with so many products in each."""

    # Scratch tables

    def scratch(self, select: str, large: bool = False) -> Scratch:
        """Keep a query's rows until `drop_scratch` or the end of the transaction.

        `large` marks a copy of the source, which is worth scanning in parallel.
        """
        made = self._create_scratch(next(self._scratch_names), select, large)
        self._scratch.append(made.sql)
        return made

    def _create_scratch(self, name: str, select: str, large: bool) -> Scratch:
        return Scratch(name, self.value(f"CREATE TEMPORARY TABLE {name} AS\n{select}"))

    def drop_scratch(self, name: str) -> None:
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
    def primary_key(self, table: Table) -> tuple[str, ...]: ...

    @abstractmethod
    def reads(self, select: str, table: Table) -> bool:
        """Whether the query depends on the table, through views too."""

    def table_columns(self, table: Table) -> list[Column]:
        return self.columns(f"SELECT * FROM {self.sql(table)}")

    def binds(self, view: Table) -> bool:
        """Whether a view can still be read, on an engine that lets its tables change under it."""
        try:
            self.table_columns(view)
        except DatabaseError:
            return False
        return True

    def is_unique(self, relation: str, columns: Sequence[Column]) -> bool:
        """Whether the columns tell every row apart and hold no NULL."""
        names = [self.dialect.quote(column.name) for column in columns]
        return self._all_differ(relation, names)

    def _all_differ(self, relation: str, values: Sequence[str]) -> bool:
        return not self.value(self.dialect.render("repeated", relation=relation, names=values))

    # Writing

    def apply_migration(self, schema: Schema, statement: str) -> None:
        """Run one statement of a migration of the schema's bookkeeping."""
        self.query(statement)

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
        self.query(f"CREATE TABLE {self.sql(table)} AS\n{select}")

    @abstractmethod
    def replace_table(self, table: Table, select: str) -> None:
        """Give an existing table the query's columns and rows.

        Its views, grants and indexes survive, and readers see the old rows or the new.
        """

    def drop_table(self, table: Table) -> None:
        self.query(f"DROP TABLE {self.sql(table)}")

    def written(self, table: Table) -> str:
        """Where this transaction reads a table that it has created or replaced."""
        return self.sql(table)

    def insert(self, table: Table, columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
        """Add a modest number of rows, as literals."""
        names = ", ".join(map(self.dialect.quote, columns))
        values = (f"({', '.join(map(self.dialect.literal, row))})" for row in rows)
        while batch := list(itertools.islice(values, 1000)):
            self.query(f"INSERT INTO {self.sql(table)} ({names}) VALUES\n" + ",\n".join(batch))

    def update(self, table: Table, match: Mapping[str, Value], values: Mapping[str, Value]) -> int:
        """Set columns in the matching rows, and count those rows."""
        changes, condition = self._equalities(values, ", "), self._equalities(match, " AND ")
        return int(self.value(f"UPDATE {self.sql(table)} SET {changes} WHERE {condition}"))

    def delete(self, table: Table, match: Mapping[str, Value]) -> None:
        self.query(f"DELETE FROM {self.sql(table)} WHERE {self._equalities(match, ' AND ')}")

    def select(self, table: Table, columns: str, match: Mapping[str, Value]) -> list[Row]:
        """Read the matching rows of a bookkeeping table."""
        condition = f" WHERE {self._equalities(match, ' AND ')}" if match else ""
        return self.query(f"SELECT {columns} FROM {self.written(table)}{condition}")

    def _equalities(self, values: Mapping[str, Value], separator: str) -> str:
        quote, literal = self.dialect.quote, self.dialect.literal
        return separator.join(f"{quote(name)} = {literal(value)}" for name, value in values.items())
