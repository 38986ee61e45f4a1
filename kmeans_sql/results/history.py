"""Reading the record of runs."""

import time
from collections import defaultdict
from dataclasses import dataclass, fields, replace
from datetime import datetime

from kmeans_sql.results.journal import Entry
from kmeans_sql.results.store import Store, in_utc

#: Time enough for a run that has just been recorded to take its lock.
SETTLE_SECONDS = 0.3


@dataclass(frozen=True)
class ClusterRecord:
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


def read_runs(store: Store, model: str | None) -> list[Run]:
    """The runs of one model or of all, the latest first, with their status as it is stored."""
    match = {"model": model} if model else {}
    columns = [field.name for field in fields(Run) if field.name != "clusters"]
    rows = store.engine.select(store.table("runs"), ", ".join(columns), match)
    clusters = defaultdict(list)
    figures = "run_id, cluster_id, row_count, sse, drift"
    for run_id, *values in sorted(store.engine.select(store.table("run_clusters"), figures, match)):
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


def last_success(store: Store, model: str) -> Run | None:
    return next((run for run in read_runs(store, model) if run.status == "succeeded"), None)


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
    unfinished = store.engine.select(store.table("runs"), "run_id", match)
    if not unfinished:
        return set()
    with store.engine.transaction():
        return {run_id for (run_id,) in unfinished if Entry(store, run_id).is_abandoned()}
