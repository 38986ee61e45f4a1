"""Locks on Spark, which has none. A lock is a view in the catalog that its holder keeps renewing.

A contender makes a view of its own and then looks for others, so two cannot both miss each other.
"""

import hashlib
import random
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from kmeans_sql.engines.base import LOCK_SECONDS
from kmeans_sql.engines.catalog import Schema, Table
from kmeans_sql.errors import BusyError, DatabaseError

if TYPE_CHECKING:
    from kmeans_sql.engines.spark import SparkEngine

#: A lock that has not been renewed for this long belongs to a run that was killed.
LEASE_SECONDS = 120


class Lock:
    """`owner` is the id of the transaction."""

    def __init__(self, engine: "SparkEngine", schema: Schema, name: str, owner: str) -> None:
        self._engine, self._schema = engine, schema
        self._prefix = f"kmeans_lock_{hashlib.sha256(name.encode()).hexdigest()[:16]}_"
        self._view = Table(schema, self._prefix + owner)
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep, daemon=True)

    def acquire(self, wait: bool) -> bool:
        deadline = time.monotonic() + (LOCK_SECONDS if wait else 1)
        while True:
            self._engine.query(f"CREATE VIEW {self._definition()}")
            if all(map(self._clear, self._rivals())):
                self._renewer.start()
                return True
            self._engine.query(f"DROP VIEW {self._engine.sql(self._view)}")
            if time.monotonic() > deadline:
                return False
            time.sleep(random.uniform(0.1, 1))

    def check(self) -> None:
        """Fail if this process stalled for so long that another run has taken over."""
        if self._view.name not in self._engine.names(self._schema):
            raise BusyError("Another run took the model over from this stalled one. Try again.")

    def stop(self) -> None:
        """Let the lock run out."""
        self._released.set()
        if self._renewer.is_alive():
            self._renewer.join()

    def release(self) -> None:
        self.stop()
        self._engine.query(f"DROP VIEW IF EXISTS {self._engine.sql(self._view)}")

    def _definition(self) -> str:
        name = self._engine.sql(self._view)
        return f"{name} AS SELECT {int(time.time())} AS renewed"

    def _keep(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(self._engine.driver_error):
                self._engine.link.session.sql(f"ALTER VIEW {self._definition()}")

    def _rivals(self) -> list[Table]:
        names = set(self._engine.names(self._schema)) - {self._view.name}
        return [Table(self._schema, name) for name in names if name.startswith(self._prefix)]

    def _clear(self, rival: Table) -> bool:
        """Remove the lock of a killed run, with what that run left. False if it is alive."""
        engine = self._engine
        try:
            renewed = engine.value(f"SELECT renewed FROM {engine.sql(rival)}")
        except DatabaseError:
            return rival not in self._rivals()
        if not engine.link.exclusive and time.time() - renewed < LEASE_SECONDS:
            return False
        engine.recover(self._schema, rival.name.removeprefix(self._prefix))
        engine.query(f"DROP VIEW IF EXISTS {engine.sql(rival)}")
        return True
