"""The run log in kmeans_runs: recording each run, and reading the records back."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import MISSING, dataclass, fields, replace
from datetime import UTC, date, datetime, timedelta

from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.dialect import Value
from kmeans_sql.errors import GateError, KMeansError
from kmeans_sql.results import Result, VersionEntry
from kmeans_sql.store.models import Store, in_utc

#: By this age a living run has long taken its lock.
GRACE = timedelta(minutes=2)
#: Time enough for a run that has just been recorded to take its lock.
SETTLE_SECONDS = 0.3


@dataclass(frozen=True)
class LoggedRun:
    """A run that has its row in kmeans_runs."""

    store: Store
    run_id: str

    def transaction(self, source: Table | None) -> AbstractContextManager[None]:
        """The run's transaction. Its lock shows others that the run is alive."""
        return self.store.engine.transaction(source, (self.store.schema, run_lock(self.run_id)))

    def is_abandoned(self) -> bool:
        """Whether no transaction is working on this run. Call it inside another."""
        return self.store.engine.lock(self.store.schema, run_lock(self.run_id))

    def close(self, status: str, **values: Value) -> None:
        """Record how the run ended, unless that is already known."""
        values = {"status": status, "finished_at": datetime.now(UTC), **values}
        match = {"run_id": self.run_id, "status": "started"}
        self.store.tables.update("runs", match, values)

    def record_success(
        self, result: Result, drift: Mapping[int, float] | None = None, **more: Value
    ) -> None:
        """Record the result. Call this in the transaction that publishes it."""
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
        self.store.tables.insert(
            "run_clusters",
            ["run_id", "cluster_id", "model", "row_count", "sse", "drift"],
            [
                (self.run_id, c.id, result.model, c.size, c.sse, (drift or {}).get(c.id))
                for c in result.clusters
            ],
        )


def run_lock(run_id: str) -> str:
    """The name of the lock that a live run holds."""
    return f"run {run_id}"


def status_of(error: BaseException) -> str:
    """The status of a run that ended with this error."""
    if isinstance(error, GateError):
        return "refused"
    return "failed" if isinstance(error, Exception) else "interrupted"


@contextmanager
def logged_run(store: Store, model: str, command: str) -> Iterator[LoggedRun]:
    """Record the block as a run. A `started` row is committed first, in case it is killed."""
    run_log = LoggedRun(store, os.urandom(16).hex())
    now = datetime.now(UTC)
    with store.engine.transaction():
        unfinished = {"model": model, "status": "started"}
        for run_id, started_at in store.tables.select("runs", "run_id, started_at", unfinished):
            if now - in_utc(started_at) > GRACE and LoggedRun(store, run_id).is_abandoned():
                LoggedRun(store, run_id).close("interrupted", finished_at=None)
        store.tables.insert(
            "runs",
            ["run_id", "model", "command", "status", "started_at"],
            [(run_log.run_id, model, command, "started", now)],
        )
    try:
        yield run_log
    except BaseException as error:
        # Any other error's text may quote a row.
        message = error.recorded if isinstance(error, KMeansError) else type(error).__name__
        with suppress(KMeansError), store.engine.deadline.exempt(), store.engine.transaction():
            run_log.close(
                status_of(error), message=message if isinstance(error, Exception) else None
            )
        raise


@dataclass(frozen=True)
class ClusterRecord:
    """One cluster's figures in one run."""

    id: int
    size: int
    sse: float
    #: How far the centre moved in a refresh, in scaled units.
    drift: float | None


@dataclass(frozen=True)
class Run:
    """A row of kmeans_runs. Only a run that succeeded has figures."""

    run_id: str
    model: str
    command: str
    #: running, succeeded, refused, failed or interrupted.
    status: str
    started_at: datetime
    finished_at: datetime | None
    fitted_rows: int | None
    skipped_rows: int | None
    iterations: int | None
    converged: bool | None
    sse: float | None
    moved_rows: int | None
    new_rows: int | None
    gone_rows: int | None
    message: str | None
    clusters: tuple[ClusterRecord, ...] = ()
    #: The version that it published, and that one's business date.
    version: int | None = None
    as_of: date | None = None


def read_runs(store: Store, model: str | None) -> list[Run]:
    """The runs of one model or of all, the latest first, with their status as it is stored."""
    match = {"model": model} if model else {}
    columns = [field.name for field in fields(Run) if field.default is MISSING]
    rows = store.tables.select("runs", ", ".join(columns), match)
    clusters = defaultdict(list)
    figures = "run_id, cluster_id, row_count, sse, drift"
    for run_id, *values in sorted(store.tables.select("run_clusters", figures, match)):
        clusters[run_id].append(ClusterRecord(*values))
    runs = [
        replace(
            run,
            started_at=in_utc(run.started_at),
            finished_at=run.finished_at and in_utc(run.finished_at),
            converged=None if run.converged is None else bool(run.converged),
            clusters=tuple(clusters[run.run_id]),
        )
        for run in (Run(*row) for row in rows)
    ]
    return sorted(runs, key=lambda run: run.started_at, reverse=True)


def with_versions(runs: Sequence[Run], log: Iterable[VersionEntry]) -> list[Run]:
    """The runs, each with the version of the log that it published."""
    made = {entry.run_id: entry for entry in log}
    return [
        replace(run, version=entry.version, as_of=entry.as_of)
        if (entry := made.get(run.run_id))
        else run
        for run in runs
    ]


def list_runs(store: Store, model: str | None) -> list[Run]:
    """Like `read_runs`, but one that has not finished is `running` or `interrupted`."""
    dead = _abandoned(store, model)
    if dead:
        time.sleep(SETTLE_SECONDS)
        dead &= _abandoned(store, model)
    return [
        replace(run, status="interrupted" if run.run_id in dead else "running")
        if run.status == "started"
        else run
        for run in read_runs(store, model)
    ]


def _abandoned(store: Store, model: str | None) -> set[str]:
    match = {"status": "started", **({"model": model} if model else {})}
    unfinished = store.tables.select("runs", "run_id", match)
    if not unfinished:
        return set()
    with store.engine.transaction():
        return {run_id for (run_id,) in unfinished if LoggedRun(store, run_id).is_abandoned()}
