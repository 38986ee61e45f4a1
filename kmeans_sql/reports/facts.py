"""What a report says, read from a model's published tables. The source is not read again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from kmeans_sql.data.features import axes_of, with_axes
from kmeans_sql.data.statistics import take_census
from kmeans_sql.engines.catalog import Table
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.reports.sample import Sample, read_scored, sample_model
from kmeans_sql.results.history import Run, read_runs
from kmeans_sql.results.score import output_columns
from kmeans_sql.results.sizes import read_sizes
from kmeans_sql.results.store import Store

#: A cluster's number, or None for a row that is new or gone.
Place = int | None


@dataclass(frozen=True)
class Facts:
    #: Its axes have the means and deviations of the published rows.
    model: Model
    fitted_at: datetime
    sample: Sample
    skipped_rows: int
    #: The share of the variance that lies between the clusters, where that is defined.
    explained: float | None
    #: The latest first.
    runs: Sequence[Run]
    flows: Mapping[tuple[Place, Place], int]


def read_facts(store: Store, model: Model, clusters: Table, moves: Table | None) -> Facts:
    """Call this inside a transaction, so that all the tables are of one run."""
    engine, table = store.engine, store.engine.written(clusters)
    counts = read_sizes(engine, table)
    sizes = {cluster_id: size.rows for cluster_id, size in counts.items()}
    skipped = sizes.pop(None, 0)
    if sum(sizes.values()) != model.fitted_rows or not set(sizes) <= set(model.ids):
        raise InputError(
            f"The rows of {clusters.name} have been changed since {model.name} wrote them. "
            f"Write them anew with `kmeans-sql refresh {model.name}`."
        )
    names = output_columns(store.layout(model.name).published)
    reader = read_scored(engine.dialect, table, model, names)
    axes, weighted = axes_of(model.features), bool(model.definition.weight)
    # A refresh by 0.1.0 left the stored means as they were. But weights are not published.
    if not weighted:
        pairs = zip(axes, take_census(engine, reader).spreads, strict=True)
        axes = [replace(axis, mean=s.mean, deviation=s.deviation) for axis, s in pairs]
        model = replace(model, features=with_axes(model.features, axes))
    variance = sum((axis.deviation / axis.scale) ** 2 for axis in axes)
    explained = None
    if variance and not weighted and model.definition.metric == "euclidean":
        sse = sum(size.sse for cluster_id, size in counts.items() if cluster_id)
        explained = max(0.0, 1 - sse / (variance * model.fitted_rows))
    flows = (
        engine.query(engine.dialect.render("reports/flows", moves=engine.written(moves)))
        if moves
        else []
    )
    return Facts(
        model,
        store.fitted_at(model.name),
        sample_model(engine, reader, model, [sizes.get(i, 0) for i in range(1, model.k + 1)]),
        skipped,
        explained,
        read_runs(store, model.name),
        {(origin, destination): count for origin, destination, count in flows},
    )
