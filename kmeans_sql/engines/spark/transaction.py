"""A transaction on Spark, which has none: it is made of locks, staged tables and a ledger."""

import os

from kmeans_sql.engines.catalog import Schema, Table
from kmeans_sql.engines.spark.catalog import SparkCatalog
from kmeans_sql.engines.spark.ledger import LEDGER, Ledger
from kmeans_sql.engines.spark.lock import Lock
from kmeans_sql.engines.spark.staging import Staging
from kmeans_sql.errors import BusyError


class Transaction:
    """Call `commit` or not, then `settle`, and in any case `stop`."""

    def __init__(self, engine: SparkCatalog) -> None:
        self._engine, self._id = engine, os.urandom(6).hex()
        self._ledgers: dict[Schema, Ledger] = {}
        self._stagings: dict[Schema, Staging] = {}
        self._locks: dict[tuple[Schema, str], Lock] = {}
        self._files: dict[Table, set[str]] = {}
        #: The tables whose files have been listed anew, as SQL in lower case.
        self.refreshed: set[str] = set()

    def ledger(self, schema: Schema) -> Ledger:
        return self._ledgers.setdefault(schema, Ledger(self._engine, schema))

    def staging(self, schema: Schema) -> Staging:
        return self._stagings.setdefault(schema, Staging(self._engine, schema, self._id))

    def pin(self, table: Table) -> None:
        """Refuse the commit if the table has other files by then."""
        self._files.setdefault(table, self._engine.files(table))

    def lock(self, schema: Schema, name: str, wait: bool) -> bool:
        if (schema, name) not in self._locks:
            lock = self._locks[schema, name] = Lock(self._engine, schema, name, self._id)
            if not lock.acquire(wait):
                del self._locks[schema, name]
                return False
            self.ledger(schema).forget()
        return True

    def commit(self) -> None:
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
