"""What a report says, read from a model's published tables. The source is not read again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kmeans_sql.data.features import axes_of, with_axes
from kmeans_sql.data.scaling import measure_columns
from kmeans_sql.model import Model
from kmeans_sql.publish.moves import Flows, read_flows
from kmeans_sql.publish.outcome import read_sizes
from kmeans_sql.publish.scoring import output_columns
from kmeans_sql.publish.tables import Output, edited_error
from kmeans_sql.reports.sample import Sample, read_scored, sample_model
from kmeans_sql.store.runs import Run, read_runs, with_versions
from kmeans_sql.store.versions import Version

MAX_FLOWS = 8
MAX_RUNS = 31


@dataclass(frozen=True)
class Facts:
    """All that a report says about a model."""

    #: Its axes have the means and deviations of the published rows.
    model: Model
    fitted_at: datetime
    sample: Sample
    skipped_rows: int
    #: The share of the variance that lies between the clusters, where that is defined.
    explained: float | None
    #: The latest first.
    runs: Sequence[Run]
    flows: Flows


def read_facts(latest: Version, outputs: Mapping[str, Output]) -> Facts:
    """Read the facts. Call this inside a transaction, so that all the tables are of one run."""
    model = latest.model
    store = outputs["clusters"].store
    clusters = outputs["clusters"].table
    engine = store.engine
    table = engine.written(clusters)
    counts = read_sizes(engine, table)
    sizes = {cluster_id: size.rows for cluster_id, size in counts.items()}
    skipped = sizes.pop(None, 0)
    if sum(sizes.values()) != model.fitted_rows or not set(sizes) <= set(model.ids):
        raise edited_error(model.name)
    names = output_columns(latest.layout.published)
    reader = read_scored(engine.dialect, table, model, names)
    axes = axes_of(model.features)
    weighted = bool(model.definition.weight)
    # A refresh by 0.1.0 left the stored means as they were. But weights are not published.
    if not weighted:
        pairs = zip(axes, measure_columns(engine, reader).spreads, strict=True)
        axes = [replace(axis, mean=s.mean, deviation=s.deviation) for axis, s in pairs]
        model = replace(model, features=with_axes(model.features, axes))
    variance = sum((axis.deviation / axis.scale) ** 2 for axis in axes)
    explained = None
    if variance and not weighted and model.definition.metric == "euclidean":
        sse = sum(size.sse for cluster_id, size in counts.items() if cluster_id)
        explained = max(0.0, 1 - sse / (variance * model.fitted_rows))
    moves = outputs.get("moves")
    return Facts(
        model,
        latest.last_result.published_at,
        sample_model(engine, reader, model, [sizes.get(i, 0) for i in range(1, model.k + 1)]),
        skipped,
        explained,
        with_versions(read_runs(store, model.name), latest.log),
        read_flows(engine, engine.written(moves.table)) if moves else {},
    )


@dataclass(frozen=True)
class Balance:
    """How one segment came to its size."""

    id: int
    moved_in: int
    moved_out: int
    new: int
    gone: int
    now: int

    @property
    def before(self) -> int:
        """The segment's size before the change."""
        return self.now - self.moved_in + self.moved_out - self.new + self.gone


@dataclass(frozen=True)
class Change:
    """The latest run that changed any row's segment."""

    run: Run
    #: Empty until a refresh has listed the moves.
    balances: Sequence[Balance]
    #: The commonest moves: from, to and how many.
    flows: Sequence[tuple[int, int, int]]


def history_of(facts: Facts) -> list[Run]:
    """The finished runs, latest first, back to the one that gave the segments their numbers."""
    found = []
    for run in facts.runs:
        if run.status != "started":
            found.append(run)
        compared = run.moved_rows is not None or any(c.drift is not None for c in run.clusters)
        if run.status == "succeeded" and not compared:
            break
    return found


def change_of(facts: Facts) -> Change | None:
    """The change that the table of moves lists. A run that moves nobody leaves that table."""
    run = next((r for r in history_of(facts) if r.moved_rows or r.new_rows or r.gone_rows), None)
    if run is None:
        return None
    if not facts.flows:
        return Change(run, (), ())
    moves = [(a, b, count) for (a, b), count in facts.flows.items() if a and b]
    balances = [
        Balance(
            i,
            sum(count for _, b, count in moves if b == i),
            sum(count for a, _, count in moves if a == i),
            facts.flows.get((None, i), 0),
            facts.flows.get((i, None), 0),
            group.size,
        )
        for i, group in enumerate(facts.sample.groups, 1)
    ]
    return Change(run, balances, sorted(moves, key=lambda move: (-move[2], move))[:MAX_FLOWS])
