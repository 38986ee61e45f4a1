"""A transaction on Spark, which has none: it is made of locks, staged tables and a ledger."""

import hashlib
import os
import random
import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from kmeans_sql.backends.catalog import Schema, Table
from kmeans_sql.backends.engine import LOCK_SECONDS
from kmeans_sql.backends.spark.catalog import SparkCatalog
from kmeans_sql.backends.spark.ledger import LEDGER, Ledger
from kmeans_sql.errors import BusyError, DatabaseError, InputError

#: A lock that has not been renewed for this long belongs to a run that was killed.
LEASE_SECONDS = 120


class Transaction:
    """The locks, staged tables and ledger changes of one transaction.

    Call `commit` or not, then `settle`, and in any case `stop`.
    """

    def __init__(self, engine: SparkCatalog) -> None:
        self._engine = engine
        self._id = os.urandom(6).hex()
        self._ledgers: dict[Schema, Ledger] = {}
        self._stagings: dict[Schema, Staging] = {}
        self._locks: dict[tuple[Schema, str], Lock] = {}
        self._files: dict[Table, set[str]] = {}
        #: The tables whose files have been listed anew, as SQL in lower case.
        self.refreshed: set[str] = set()

    def ledger(self, schema: Schema) -> Ledger:
        """This transaction's view of a schema's bookkeeping."""
        return self._ledgers.setdefault(schema, Ledger(self._engine, schema))

    def staging(self, schema: Schema) -> "Staging":
        """The tables that this transaction has staged in a schema."""
        return self._stagings.setdefault(schema, Staging(self._engine, schema, self._id))

    def pin(self, table: Table) -> None:
        """Refuse the commit if the table has other files by then."""
        self._files.setdefault(table, self._engine.files(table))

    def lock(self, schema: Schema, name: str, wait: bool) -> bool:
        """Take a lock until the transaction ends. False if another holds it."""
        if (schema, name) not in self._locks:
            lock = self._locks[schema, name] = Lock(self._engine, schema, name, self._id)
            if not lock.acquire(wait):
                del self._locks[schema, name]
                return False
            self.ledger(schema).forget()
        return True

    def commit(self) -> None:
        """Put the staged tables in place and write the ledger, unless a pinned table changed."""
        for table, files in self._files.items():
            if self._engine.files(table) != files:
                raise BusyError(f"This session changed {table} during the run. Try again.")
        changed = {schema: ledger for schema, ledger in self._ledgers.items() if ledger.changes}
        # Two jobs that append to one folder can delete each other's files.
        if not all(self.lock(schema, LEDGER, wait=True) for schema in changed):
            raise BusyError("Another run is recording its model. Try again later.")
        for schema in {schema for schema, name in self._locks if name != LEDGER}:
            held = {lock.view for (place, _), lock in self._locks.items() if place == schema}
            if held - set(self._engine.names(schema)):
                raise BusyError("Another run took the model over from this stalled one. Try again.")
        for staging in self._stagings.values():
            if staging.pending:
                staging.swap()
        for ledger in changed.values():
            ledger.commit(self._id)

    def settle(self, committed: bool) -> None:
        """Drop the tables that made way or put them back, and release the locks."""
        for staging in self._stagings.values():
            if staging.pending:
                # An interrupted commit may have reached the ledger all the same.
                staging.settle(committed or any(x.has(self._id) for x in self._ledgers.values()))
        # After a failure above the locks stay, which tells the next run to recover.
        for lock in self._locks.values():
            lock.release()

    def stop(self) -> None:
        """Let any lock that is left run out."""
        for lock in self._locks.values():
            lock.stop()


class Lock:
    """One transaction's claim to a name. `owner` is the id of that transaction.

    Spark has no locks, so this is a view in the catalog that its holder keeps renewing. A contender
    makes a view of its own and then looks for others, so two cannot both miss each other.
    """

    def __init__(self, engine: SparkCatalog, schema: Schema, name: str, owner: str) -> None:
        self._engine = engine
        self._schema = schema
        self._name = name
        self._owner = owner
        self._prefix = f"kmeans_lock_{hashlib.sha256(name.encode()).hexdigest()[:16]}_"
        self.view = self._prefix + owner
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def acquire(self, wait: bool) -> bool:
        """Take the lock and keep renewing it. False if another transaction holds it."""
        # Two contenders that see each other both step back, so even a brief try is repeated.
        deadline = time.monotonic() + (LOCK_SECONDS if wait else 1)
        while True:
            self._engine.query(f"CREATE VIEW {self._definition()}")
            rivals = self._views(rf"{self._prefix}\w+") - {self.view}
            if not any(map(self._is_alive, rivals)) and all(map(self._recover, rivals)):
                self._renewer.start()
                return True
            self._drop(self.view)
            if time.monotonic() > deadline:
                return False
            time.sleep(random.uniform(0.1, 1))

    def stop(self) -> None:
        """Let the lock run out."""
        self._released.set()
        if self._renewer.is_alive():
            self._renewer.join()

    def release(self) -> None:
        """Give the lock up at once."""
        self.stop()
        self._drop(self.view)

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(self._engine.driver_error):
                self._engine.link.session.sql(f"ALTER VIEW {self._definition()}")

    def _is_alive(self, view: str) -> bool:
        if self._engine.link.exclusive:
            return False
        try:
            renewed = self._engine.value(f"SELECT renewed FROM {self._sql(view)}")
        except DatabaseError:
            return bool(self._views(view))
        return bool(time.time() - renewed < LEASE_SECONDS)

    def _recover(self, view: str) -> bool:
        """Finish or undo what a killed holder was publishing, and remove its locks."""
        engine = self._engine
        schema = self._schema
        killed = view.removeprefix(self._prefix)
        if not self._views(view):
            return True
        # Its other locks lead other runs here too. The ledger's lock lets in one at a time.
        guard = Lock(engine, schema, LEDGER, self._owner) if self._name != LEDGER else None
        if guard and not guard.acquire(wait=True):
            return False
        try:
            Staging(engine, schema, killed).settle(Ledger(engine, schema).has(killed))
            for other in self._views(rf"kmeans_lock_\w+_{killed}"):
                self._drop(other)
        finally:
            if guard:
                guard.release()
        return True

    def _views(self, pattern: str) -> set[str]:
        return {name for name in self._engine.names(self._schema) if re.fullmatch(pattern, name)}

    def _definition(self) -> str:
        return f"{self._sql(self.view)} AS SELECT {int(time.time())} AS renewed"

    def _drop(self, view: str) -> None:
        self._engine.query(f"DROP VIEW IF EXISTS {self._sql(view)}")

    def _sql(self, view: str) -> str:
        return self._engine.sql(Table(self._schema, view))


def is_making_way(table: Table, names: Sequence[str]) -> bool:
    """Whether a schema's table names show a swap of this table that has not been settled."""
    pattern = rf"kmeans_old_[0-9a-f]+_{re.escape(table.name.lower())}"
    return any(re.fullmatch(pattern, name) for name in names)


class Staging:
    """The tables that one transaction writes to one schema, or drops from it.

    They are written under other names, and renamed when all are ready. A table that makes way is
    kept until the ledger has the commit. The names say which transaction and which table they
    belong to, so a later run can settle what a killed one left.
    """

    def __init__(self, engine: SparkCatalog, schema: Schema, owner: str) -> None:
        self._engine = engine
        self._schema = schema
        self._new = f"kmeans_new_{owner}_"
        self._old = f"kmeans_old_{owner}_"
        #: Each name, and the table that will take it. None drops the table of that name.
        self.pending: dict[str, Table | None] = {}
        self._versions = 0
        self._placed: dict[Table, Table] = {}

    def stage(self, table: Table) -> Table:
        """The table to write in this one's stead. Each version is new: it may read the last."""
        self._versions += 1
        staged = self.pending[table.name.lower()] = self._table(f"{self._new}{self._versions}")
        return staged

    def drop(self, table: Table) -> None:
        """Drop a table at the commit."""
        self.pending[table.name.lower()] = None

    def swap(self) -> None:
        """Put the staged tables in place. No row is copied."""
        tables = self._engine.tables(self._schema)
        views = [t for t in tables if t.is_view and not t.name.startswith("kmeans_")]
        present = {table.name.lower() for table in tables}
        for name, staged in self.pending.items():
            table = self._table(name)
            reshaped = views and name in present and (not staged or self._differ(table, staged))
            working = [view for view in views if self._engine.binds(view)] if reshaped else []
            if name in present:
                self._rename(table, self._table(self._old + name))
            if staged:
                self._placed[staged] = table
                self._rename(staged, table)
            for view in working:
                if not self._engine.binds(view):
                    raise InputError(
                        f"The view {view} uses columns that {name} would lose. "
                        "Change or drop the view, or use another --model."
                    )

    def settle(self, committed: bool) -> None:
        """Drop the tables that made way, or without a commit put them back."""
        names = self._engine.names(self._schema)
        for staged, table in self._placed.items():
            if not committed and staged.name not in names:
                self._drop(table)
        for name in names:
            if name.startswith(self._old) and not committed:
                original = self._table(name.removeprefix(self._old))
                self._drop(original)
                self._rename(self._table(name), original)
            elif name.startswith((self._old, self._new)):
                self._drop(self._table(name))

    def _table(self, name: str) -> Table:
        return Table(self._schema, name)

    def _rename(self, table: Table, to: Table) -> None:
        name = self._engine.dialect.quote(to.name)
        self._engine.query(f"ALTER TABLE {self._engine.sql(table)} RENAME TO {name}")

    def _drop(self, table: Table) -> None:
        self._engine.query(f"DROP TABLE IF EXISTS {self._engine.sql(table)}")

    def _differ(self, one: Table, other: Table) -> bool:
        return self._engine.table_columns(one) != self._engine.table_columns(other)
