"""The record of each run, in kmeans_runs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from kmeans_sql.errors import GateError, KMeansError
from kmeans_sql.results.result import Result
from kmeans_sql.results.store import Store
from kmeans_sql.sql.dialect import Value


@dataclass(frozen=True)
class Entry:
    store: Store
    run_id: str

    def close(self, status: str, **values: Value) -> None:
        values = {"status": status, "finished_at": datetime.now(UTC), **values}
        match = {"run_id": self.run_id, "status": "started"}
        self.store.engine.update(self.store.table("runs"), match, values)

    def succeed(
        self, result: Result, drift: Mapping[int, float] | None = None, **more: Value
    ) -> None:
        """Call this in the transaction that publishes the result."""
        self.close(
            "succeeded",
            fitted_rows=result.rows,
            skipped_rows=result.skipped_rows,
            iterations=result.iterations,
            converged=result.converged,
            sse=result.sse,
            **more,
        )
        self.store.engine.insert(
            self.store.table("run_clusters"),
            ["run_id", "cluster_id", "model", "row_count", "sse", "drift"],
            [
                (self.run_id, c.id, result.model, c.size, c.sse, (drift or {}).get(c.id))
                for c in result.clusters
            ],
        )


@contextmanager
def journal(store: Store, model: str, command: str) -> Iterator[Entry]:
    """Commit a `started` row first, since a killed run cannot record itself."""
    entry = Entry(store, os.urandom(16).hex())
    with store.engine.transaction():
        store.engine.insert(
            store.table("runs"),
            ["run_id", "model", "command", "status", "started_at"],
            [(entry.run_id, model, command, "started", datetime.now(UTC))],
        )
    try:
        yield entry
    except BaseException as error:
        status = "failed" if isinstance(error, Exception) else "interrupted"
        with suppress(KMeansError), store.engine.transaction():
            entry.close("refused" if isinstance(error, GateError) else status, message=str(error))
        raise
