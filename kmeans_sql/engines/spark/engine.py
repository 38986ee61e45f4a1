"""Spark SQL, through PySpark. Its transactions are made of locks, staged tables and a ledger."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from kmeans_sql.engines.base import Engine, Row
from kmeans_sql.engines.catalog import Column, Kind, Schema, Scratch, Table
from kmeans_sql.engines.spark.ledger import LEDGER, Ledger
from kmeans_sql.engines.spark.lock import Lock
from kmeans_sql.engines.spark.scratch import Workspace
from kmeans_sql.engines.spark.session import Link, link_to
from kmeans_sql.engines.spark.staging import Staging
from kmeans_sql.errors import BusyError, DatabaseError, InputError, KMeansError
from kmeans_sql.sql.dialect import Value
from kmeans_sql.sql.dialects.spark import SPARK

_INTEGER = r"(tiny|small|big)?int"
_KINDS: dict[Kind, str] = {
    "number": rf"{_INTEGER}|float|double|decimal.*|boolean",
    "text": r"string.*|(var)?char.*",
    "time": r"date|timestamp.*",
}
_TEMPORARY = Schema((), ("session",), searched=True)


def open_spark(target: Any) -> Engine:
    """Connect to sc://, spark:// or spark:local, or borrow a SparkSession."""
    return SparkEngine(link_to(target))


@dataclass
class _Transaction:
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    ledgers: dict[Schema, Ledger] = field(default_factory=dict)
    stagings: dict[Schema, Staging] = field(default_factory=dict)
    locks: dict[tuple[Schema, str], Lock] = field(default_factory=dict)
    #: The files of each table that is scanned in place.
    files: dict[Table, set[str]] = field(default_factory=dict)
    refreshed: set[str] = field(default_factory=set)
    ending: ExitStack = field(default_factory=ExitStack)


class SparkEngine(Engine):
    dialect = SPARK
    # PySpark, Py4J and gRPC share no narrower class.
    driver_error = Exception

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link, self.location, self._session = link, link.location, link.session
        self._tag = f"kmeans-sql-{os.urandom(6).hex()}"
        self._now: _Transaction | None = None
        self._workspace = Workspace(link.session)

    # Statements

    def _send(self, sql: str) -> list[Row]:
        if self._now:
            self._workspace.prepare(sql)
        return [tuple(row) for row in self._session.sql(sql).collect()]

    def _explain(self, failure: Exception) -> KMeansError:
        text = str(failure)
        for secret in self.link.secrets:
            text = text.replace(secret, "***")
        coded = re.search(r"\[[A-Z_.]{5,}\] .*", text)
        lines = re.sub(r"^An error occurred while calling .*\n: ", "", text).strip().splitlines()
        message = re.sub(r" SQLSTATE: .*", "", coded[0] if coded else "".join(lines[:1]))
        if re.search("RETRIES_EXCEEDED|UNAVAILABLE|UNAUTHENTICATED|INVALID_HANDLE", text):
            return BusyError(f"Cannot connect to {self.location}. Check the URL and try again.")
        if re.search("Unable to instantiate .*HiveMetaStoreClient", text):
            return BusyError(
                f"Cannot open the catalog of {self.location}: another program has it open, or "
                "its metastore is down. Try again later."
            )
        if re.search("FILE_NOT_EXIST|CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND", text):
            return BusyError(f"Rows were lost or replaced during the run. Try again. {message}")
        if "SQLSTATE: 22" in text:
            return InputError(message)
        return DatabaseError(message)

    def cancel(self) -> None:
        self._session.interruptTag(self._tag)

    def close(self) -> None:
        self.link.close()

    # Transactions

    def _begin(self, source: Table | None) -> None:
        self._now = now = _Transaction()
        self._session.addTag(self._tag)
        now.ending.callback(self._session.removeTag, self._tag)
        self._workspace = Workspace(self._session)
        if source and not source.is_view:
            self._refresh(self.sql(source))

    def _commit(self) -> None:
        now = self._now
        assert now is not None
        for table, files in now.files.items():
            if self._files(table) != files:
                raise BusyError(f"This session changed {table} during the run. Try again.")
        changed = {schema: ledger for schema, ledger in now.ledgers.items() if ledger.changes}
        # Two jobs that append to one folder can delete each other's files.
        if not all(self.lock(schema, LEDGER, wait=True) for schema in changed):
            raise BusyError("Another run is recording its model. Try again later.")
        for schema in {schema for schema, name in now.locks if name != LEDGER}:
            held = {lock.view for (place, _), lock in now.locks.items() if place == schema}
            if held - set(self.names(schema)):
                raise BusyError("Another run took the model over from this stalled one. Try again.")
        for staging in now.stagings.values():
            if staging.pending:
                staging.swap()
        for ledger in changed.values():
            ledger.commit(now.id)
        self._end(committed=True)

    def _rollback(self) -> None:
        with suppress(self.driver_error):
            self.cancel()
        self._end(committed=False)

    def _end(self, committed: bool) -> None:
        now, self._now = self._now, None
        if now is None:
            return
        with now.ending:
            with self.statement("-- Release the cached tables"):
                self._workspace.close()
            for staging in now.stagings.values():
                if staging.pending:
                    # An interrupted commit may have reached the ledger all the same.
                    staging.settle(committed or any(x.has(now.id) for x in now.ledgers.values()))
            # After a failure above the locks stay, which tells the next run to recover.
            for lock in now.locks.values():
                lock.release()

    def lock(self, schema: Schema, name: str, wait: bool = False) -> bool:
        now = self._now
        assert now is not None
        if (schema, name) not in now.locks:
            lock = now.locks[schema, name] = Lock(self, schema, name, now.id)
            now.ending.callback(lock.stop)
            if not lock.acquire(wait):
                del now.locks[schema, name]
                return False
            if schema in now.ledgers:
                now.ledgers[schema].forget()
        return True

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
        self._now.files.setdefault(table, self._files(table))
        return True

    def _files(self, table: Table) -> set[str]:
        with self.statement(f"-- List the files of {self.sql(table)}"):
            return set(self._session.table(self.sql(table)).inputFiles())

    def _refresh(self, name: str) -> None:
        """Forget the files that this session listed before the transaction."""
        seen = self._now.refreshed if self._now else set()
        if name.lower() not in seen:
            seen.add(name.lower())
            self.query(f"REFRESH TABLE {name}")

    def expect(self, rows: int, products: int) -> None:
        self._workspace.source_rows = rows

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

    # Catalog

    def schemas(self) -> list[Schema]:
        current = self.default_schema()
        names = [name.strip("`") for (name,) in self.query("SHOW NAMESPACES")]
        others = [Schema((current.path[0], name), (name,)) for name in names]
        return [_TEMPORARY, current, *(schema for schema in others if schema != current)]

    def default_schema(self) -> Schema:
        ((catalog, name),) = self.query("SELECT current_catalog(), current_schema()")
        return Schema((catalog, name), (name,), searched=True)

    def tables(self, schema: Schema) -> list[Table]:
        if schema == _TEMPORARY:
            return [Table(schema, row[1], True) for row in self.query("SHOW VIEWS") if row[2]]
        views = self.names(schema, "VIEWS")
        return [Table(schema, name, name in views) for name in self.names(schema)]

    def names(self, schema: Schema, kind: str = "TABLES") -> list[str]:
        """The names of the schema's tables and views, or of its VIEWS alone."""
        rows = self.query(f"SHOW {kind} IN {self.dialect.quote(*schema.path)}")
        return [name for _, name, temporary, *_ in rows if not temporary]

    def columns(self, select: str) -> list[Column]:
        # Spark runs a command as soon as it is parsed, but no command can be a subquery.
        sql = f"SELECT * FROM (\n{select}\n) AS described"
        with self.statement(sql):
            described = self._session.sql(sql).dtypes
        return [Column(name, sql_type, _kind(sql_type)) for name, sql_type in described]

    def primary_key(self, table: Table) -> tuple[str, ...]:
        return ()

    def reads(self, select: str, table: Table) -> bool:
        return tuple(map(str.lower, (*table.schema.path, table.name))) in self._scanned(select)

    def _scanned(self, select: str) -> set[tuple[str, ...]]:
        """The qualified names in a query's plan, before the optimiser prunes any."""
        plan = self.value(f"EXPLAIN EXTENDED {select}").lower()
        found = re.findall(r"subqueryalias (\S+)\.(\S+)\.(\S+)", plan)
        return {tuple(part.strip("`") for part in path) for path in found}

    def is_unique(self, relation: str, columns: Sequence[Column]) -> bool:
        if len(columns) > 1 or not re.fullmatch(_INTEGER, columns[0].type):
            return super().is_unique(relation, columns)
        name = self.dialect.quote(columns[0].name)
        sql = self.dialect.render("unique_integers", relation=relation, name=name)
        return bool(self.value(sql))

    # Writing

    @contextmanager
    def _changing(self) -> Iterator[_Transaction]:
        """The open transaction, else one for a single change."""
        with ExitStack() as stack:
            if self._now is None:
                stack.enter_context(self.transaction())
            assert self._now is not None
            yield self._now

    def _staging(self, now: _Transaction, table: Table) -> Staging:
        return now.stagings.setdefault(table.schema, Staging(self, table.schema, now.id))

    def _ledger(self, table: Table) -> Ledger | None:
        """The ledger that holds the table's rows, if it is a bookkeeping table."""
        if not table.name.startswith("kmeans_"):
            return None
        ledger = self._ledger_of(table.schema)
        return ledger if ledger.columns(table.name) else None

    def _ledger_of(self, schema: Schema) -> Ledger:
        return (self._now.ledgers if self._now else {}).setdefault(schema, Ledger(self, schema))

    def apply_migration(self, schema: Schema, statement: str) -> None:
        self._ledger_of(schema).migrate(statement)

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
        return self.sql(self._staging(self._now, table).stage(table) if self._now else table)

    def create_table(self, table: Table, select: str) -> None:
        with self._changing():
            self.query(f"CREATE TABLE {self.new_name(table)} AS\n{select}")

    replace_table = create_table

    def drop_table(self, table: Table) -> None:
        with self._changing() as now:
            self._staging(now, table).drop(table)

    def _staged(self, table: Table) -> Table | None:
        pending = self._staging(self._now, table).pending if self._now else {}
        return pending.get(table.name.lower())

    def written(self, table: Table) -> str:
        if staged := self._staged(table):
            return self.sql(staged)
        if ledger := self._ledger(table):
            return ledger.relation(table.name, {})
        self._refresh(self.sql(table))
        return self.sql(table)

    def insert(self, table: Table, columns: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
        with self._changing():
            if ledger := self._ledger(table):
                for row in rows:
                    ledger.insert(table.name, dict(zip(columns, row, strict=True)))
            else:
                super().insert(self._staged(table) or table, columns, rows)

    def update(self, table: Table, match: Mapping[str, Value], values: Mapping[str, Value]) -> int:
        with self._changing():
            if ledger := self._ledger(table):
                return ledger.update(table.name, match, values)
            relation, condition = self.written(table), self._equalities(match, " AND ")
            count = self.count(f"(SELECT 1 FROM {relation} WHERE {condition})")
            shape = {"relation": relation, "columns": self.columns(f"SELECT * FROM {relation}")}
            rows = self.dialect.render("updated", **shape, condition=condition, values=values)
            self.replace_table(table, rows)
            return count

    def delete(self, table: Table, match: Mapping[str, Value]) -> None:
        with self._changing():
            if ledger := self._ledger(table):
                ledger.delete(table.name, match)
            else:
                super().delete(table, match)

    def select(self, table: Table, columns: str, match: Mapping[str, Value]) -> list[Row]:
        if ledger := self._ledger(table):
            if re.fullmatch(r"\w+(, \w+)*", columns):
                return ledger.select(table.name, columns.split(", "), match)
            return self.query(f"SELECT {columns} FROM {ledger.relation(table.name, match)}")
        return super().select(table, columns, match)


def _kind(sql_type: str) -> Kind:
    return next((kind for kind, types in _KINDS.items() if re.fullmatch(types, sql_type)), "other")
