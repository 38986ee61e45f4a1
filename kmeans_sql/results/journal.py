"""The record of each run, in kmeans_runs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from kmeans_sql.engines.catalog import Table
from kmeans_sql.errors import GateError, KMeansError
from kmeans_sql.results.result import Result
from kmeans_sql.results.store import Store, in_utc
from kmeans_sql.sql.dialect import Value

#: By this age a living run has long taken its lock.
GRACE = timedelta(minutes=2)


@dataclass(frozen=True)
class Entry:
    store: Store
    run_id: str

    def transaction(self, source: Table | None) -> AbstractContextManager[None]:
        """The run's transaction. Its lock shows others that the run is alive."""
        return self.store.engine.transaction(source, (self.store.schema, run_lock(self.run_id)))

    def is_abandoned(self) -> bool:
        """Whether no transaction is working on this run. Call it inside another."""
        return self.store.engine.lock(self.store.schema, run_lock(self.run_id))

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
            message="\n".join(result.warnings) or None,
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


def run_lock(run_id: str) -> str:
    return f"run {run_id}"


def status_of(error: BaseException) -> str:
    if isinstance(error, GateError):
        return "refused"
    return "failed" if isinstance(error, Exception) else "interrupted"


@contextmanager
def journal(store: Store, model: str, command: str) -> Iterator[Entry]:
    """Commit a `started` row first, since a killed run cannot record itself."""
    entry, runs, now = Entry(store, os.urandom(16).hex()), store.table("runs"), datetime.now(UTC)
    with store.engine.transaction():
        unfinished = {"model": model, "status": "started"}
        for run_id, started_at in store.engine.select(runs, "run_id, started_at", unfinished):
            if now - in_utc(started_at) > GRACE and Entry(store, run_id).is_abandoned():
                Entry(store, run_id).close("interrupted", finished_at=None)
        store.engine.insert(
            runs,
            ["run_id", "model", "command", "status", "started_at"],
            [(entry.run_id, model, command, "started", now)],
        )
    try:
        yield entry
    except BaseException as error:
        # Any other error's text may quote a row.
        message = error.recorded if isinstance(error, KMeansError) else type(error).__name__
        with suppress(KMeansError), store.engine.deadline.exempt(), store.engine.transaction():
            entry.close(status_of(error), message=message if isinstance(error, Exception) else None)
        raise
