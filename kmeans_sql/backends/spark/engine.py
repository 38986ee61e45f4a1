"""Spark SQL, through PySpark. A write goes to a staged table, or to the ledger."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from kmeans_sql.backends.bookkeeping import PREFIX, Bookkeeping, Change, Values
from kmeans_sql.backends.catalog import Schema, Scratch, Table
from kmeans_sql.backends.dialect import Value
from kmeans_sql.backends.engine import LockName, Row
from kmeans_sql.backends.spark import SPARK
from kmeans_sql.backends.spark.catalog import SparkCatalog
from kmeans_sql.backends.spark.ledger import Ledger
from kmeans_sql.backends.spark.scratch import Workspace
from kmeans_sql.backends.spark.session import link_to
from kmeans_sql.backends.spark.transaction import Transaction, is_making_way
from kmeans_sql.errors import DatabaseError, InputError, KMeansError


class SparkEngine(SparkCatalog):
    """A Spark session, with the transactions and locks that Spark itself lacks."""

    dialect = SPARK
    # PySpark, Py4J and gRPC share no narrower class.
    driver_error = Exception

    @classmethod
    def connect(cls, target: Any, create: bool, read_only: bool) -> Self:
        return cls(target)

    def __init__(self, target: Any) -> None:
        """Connect to sc://, spark:// or spark:local, or borrow a SparkSession."""
        super().__init__()
        link = link_to(target)
        self.link = link
        self.location = link.location
        self._session = link.session
        self._tag = f"kmeans-sql-{os.urandom(6).hex()}"
        self._now: Transaction | None = None
        self._workspace = Workspace(link.session)

    # Statements

    def read(self, sql: str) -> list[Row]:
        if self._now:
            self._workspace.prepare(sql)
        return self.query(sql)

    write = read

    def run_small(self, sql: str) -> list[Row]:
        if self._now:
            self._workspace.prepare(sql, small=True)
        return self.query(sql)

    def _send(self, sql: str) -> list[Row]:
        return [tuple(row) for row in self._session.sql(sql).collect()]

    def _explain(self, failure: Exception) -> KMeansError:
        return self.link.explain(failure)

    def cancel(self) -> None:
        self._session.interruptTag(self._tag)

    def close(self) -> None:
        self.link.close()

    # Transactions

    def _begin(self, source: Table | None, lock: LockName | None) -> None:
        self._now = Transaction(self)
        self._session.addTag(self._tag)
        self._workspace = Workspace(self._session)
        if source and not source.is_view:
            self._refresh(self.sql(source))

    def _commit(self) -> None:
        assert self._now is not None
        self._now.commit()
        self._end(committed=True)

    def _rollback(self) -> None:
        with suppress(self.driver_error):
            self.cancel()
        self._end(committed=False)

    def _end(self, committed: bool) -> None:
        now = self._now
        self._now = None
        if now is None:
            return
        try:
            with self.statement("-- Release the cached tables"):
                self._workspace.close()
            now.settle(committed)
        finally:
            now.stop()
            self._session.removeTag(self._tag)

    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        assert self._now is not None
        return self._now.lock(schema, name, wait)

    def steady(self, table: Table) -> bool:
        # A session lists the files of an unpartitioned table once. Anything else is listed anew
        # for each scan.
        if table.is_view or self._now is None:
            return False
        self._refresh(self.sql(table))
        facts = {row[0]: row[1] for row in self.query(f"DESCRIBE EXTENDED {self.sql(table)}")}
        plain = str(facts.get("Provider")).lower() in ("parquet", "orc")
        if not plain or "# Partition Information" in facts:
            return False
        self._now.pin(table)
        return True

    def _refresh(self, name: str) -> None:
        """Forget the files that this session listed before the transaction."""
        seen = self._now.refreshed if self._now else set()
        if name.lower() not in seen:
            seen.add(name.lower())
            self.query(f"REFRESH TABLE {name}")

    def expect(self, rows: int, products: int) -> None:
        self._workspace.source_rows = rows

    def settings(self) -> dict[str, str]:
        return {"TimeZone": self.value("SELECT current_timezone()")}

    def use_settings(self, settings: Mapping[str, str]) -> None:
        if "TimeZone" in settings:
            self._workspace.fixed["spark.sql.session.timeZone"] = settings["TimeZone"]

    # Scratch tables

    def _create_scratch(self, name: str, select: str, large: bool) -> Scratch:
        for path in self._scanned(select) if large else ():
            with suppress(DatabaseError):
                self._refresh(self.dialect.quote(*path))
        with self.statement(f"-- Cache as {name}\n{select}"):
            return Scratch(name, self._workspace.keep(name, select))

    def drop_scratch(self, name: str) -> None:
        self._scratch.remove(name)
        with self.statement(f"-- Release {name}"):
            self._workspace.release(name)

    # Writing

    @contextmanager
    def changing(self) -> Iterator[Transaction]:
        """The open transaction, else one for a single change."""
        with ExitStack() as stack:
            if self._now is None:
                stack.enter_context(self.transaction())
            assert self._now is not None
            yield self._now

    def bookkeeping(self, schema: Schema) -> Bookkeeping:
        return _LedgerBookkeeping(self, schema)

    def ledger(self, schema: Schema) -> Ledger | None:
        """The schema's ledger with the changes of the open transaction, if there is one."""
        return self._now.ledger(schema) if self._now else None

    def check_name(self, name: str, option: str) -> None:
        super().check_name(name, option)
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise InputError(
                f"Spark cannot name a table {name}. Give a {option} of letters, digits and _."
            )
        if re.match("kmeans_(ledger$|new_|old_|lock_)", name.lower()):
            raise InputError(f"{name} is a bookkeeping table. Use another {option}.")

    def new_name(self, table: Table) -> str:
        self.check_name(table.name, "name")
        return self.sql(self._now.staging(table.schema).stage(table) if self._now else table)

    def create_table(self, table: Table, select: str) -> None:
        with self.changing():
            self.write(f"CREATE TABLE {self.new_name(table)} AS\n{select}")

    def replace_table(self, table: Table, select: str) -> None:
        # A view fails on a column that has become wider than it was.
        new = self.columns(select)
        types = self._next_types(select, new, self.columns(f"SELECT * FROM {self.written(table)}"))
        if any(types[column.name] != column.type for column in new):
            quoted = {self.dialect.quote(name): sql_type for name, sql_type in types.items()}
            casts = ", ".join(f"CAST({name} AS {to}) AS {name}" for name, to in quoted.items())
            select = f"SELECT {casts} FROM (\n{select}\n) AS fresh"
        self.create_table(table, select)

    def append_rows(self, table: Table, columns: Sequence[str], select: str) -> int:
        # Rows that were appended in place would outlive a run that is killed before its commit.
        kept = f"SELECT {', '.join(map(self.dialect.quote, columns))} FROM {self.written(table)}"
        self.replace_table(table, f"{kept}\nUNION ALL\n{select}")
        return self.count(f"(\n{select}\n)")

    def delete_where(self, table: Table, condition: str) -> None:
        self.create_table(table, f"SELECT * FROM {self.written(table)} WHERE NOT ({condition})")

    def is_settled(self, table: Table) -> bool:
        return not is_making_way(table, self.names(table.schema))

    def drop_table(self, table: Table) -> None:
        with self.changing() as now:
            now.staging(table.schema).drop(table)

    def _staged(self, table: Table) -> Table | None:
        pending = self._now.staging(table.schema).pending if self._now else {}
        return pending.get(table.name.lower())

    def written(self, table: Table) -> str:
        if staged := self._staged(table):
            return self.sql(staged)
        self._refresh(self.sql(table))
        return self.sql(table)

    def insert(self, table: Table, columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
        with self.changing():
            super().insert(self._staged(table) or table, columns, rows)

    def update(self, table: Table, match: Values, values: Values) -> int:
        with self.changing():
            relation = self.written(table)
            condition = self._equalities(match, " AND ")
            count = self.count(f"(SELECT 1 FROM {relation} WHERE {condition})")
            shape = {"relation": relation, "columns": self.columns(f"SELECT * FROM {relation}")}
            rows = self.dialect.render("updated", **shape, condition=condition, values=values)
            self.create_table(table, rows)
            return count


@dataclass(frozen=True)
class _LedgerBookkeeping(Bookkeeping):
    """The rows are in the ledger, and each table is a view of it."""

    engine: SparkEngine

    @property
    def _ledger(self) -> Ledger:
        return self.engine.ledger(self.schema) or self._committed

    @cached_property
    def _committed(self) -> Ledger:
        """Outside a transaction, all that is read through this object costs one job."""
        return Ledger(self.engine, self.schema)

    def relation(self, name: str) -> str:
        # A migration that was cut off leaves views that the ledger does not know.
        return self._ledger.relation(PREFIX + name) or super().relation(name)

    def select(self, name: str, columns: str, match: Values) -> list[Row]:
        return self._ledger.select(PREFIX + name, columns.split(", "), match)

    def insert(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
        with self.engine.changing():
            for row in rows:
                self._ledger.insert(PREFIX + name, dict(zip(columns, row, strict=True)))

    def update(self, name: str, match: Values, values: Values) -> int:
        with self.engine.changing():
            return self._ledger.update(PREFIX + name, match, values)

    def delete(self, name: str, match: Values) -> None:
        with self.engine.changing():
            self._ledger.delete(PREFIX + name, match)

    def apply(self, change: Change) -> None:
        self._ledger.apply(change)


ENGINE = SparkEngine
