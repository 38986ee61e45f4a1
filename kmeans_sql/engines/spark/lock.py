"""Locks on Spark, which has none. A lock is a view in the catalog that its holder keeps renewing.

A contender makes a view of its own and then looks for others, so two cannot both miss each other.
"""

import hashlib
import random
import re
import threading
import time
from contextlib import suppress

from kmeans_sql.engines.base import LOCK_SECONDS
from kmeans_sql.engines.catalog import Schema, Table
from kmeans_sql.engines.spark.catalog import SparkCatalog
from kmeans_sql.engines.spark.ledger import LEDGER, Ledger
from kmeans_sql.engines.spark.staging import Staging
from kmeans_sql.errors import DatabaseError

#: A lock that has not been renewed for this long belongs to a run that was killed.
LEASE_SECONDS = 120


class Lock:
    """One transaction's claim to a name. `owner` is the id of that transaction."""

    def __init__(self, engine: SparkCatalog, schema: Schema, name: str, owner: str) -> None:
        self._engine, self._schema, self._name, self._owner = engine, schema, name, owner
        self._prefix = f"kmeans_lock_{hashlib.sha256(name.encode()).hexdigest()[:16]}_"
        self.view = self._prefix + owner
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def acquire(self, wait: bool) -> bool:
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
        engine, schema, killed = self._engine, self._schema, view.removeprefix(self._prefix)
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
