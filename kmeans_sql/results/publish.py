"""Writing a model's clusters and centroids tables, and reading the figures back."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from kmeans_sql import names
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.source import Source
from kmeans_sql.engines.catalog import Table
from kmeans_sql.fit.lloyd import Fit
from kmeans_sql.model import Model, table_name
from kmeans_sql.results.context import Context
from kmeans_sql.results.describe import describe
from kmeans_sql.results.layout import Layout
from kmeans_sql.results.outputs import OFFERS, Output, clear_output
from kmeans_sql.results.result import Cluster, Result
from kmeans_sql.results.score import output_columns, score
from kmeans_sql.results.sizes import Size, confirmed_sizes
from kmeans_sql.results.store import Store
from kmeans_sql.sql.dialect import Dialect, Value

CENTROID_COLUMNS = (
    "cluster_id",
    "cluster_label",
    "row_count",
    "sse",
    "fitted_at",
    "description",
    "medoid_key",
)
_ENDINGS = {
    "limit": "Rows were still moving after --max-iter {0.max_iter} updates, so this is no fixed "
    "point. Raise --max-iter.",
    "cycle": "The centres came back to an earlier state, so this --metric and --center have no "
    "fixed point here. Try another --center or --seed.",
}


@dataclass(frozen=True)
class Outcome:
    """A numbered fit, with the rows that it was fitted on."""

    dataset: Dataset
    model: Model
    fit: Fit
    warnings: tuple[str, ...] = ()
    context: Context = field(default_factory=Context)

    def columns(self) -> dict[str, str]:
        """The source columns of the clusters table, and their names there."""
        return output_columns(self.layout().published)

    def layout(self) -> Layout:
        source, key = self.dataset.source, self.dataset.key.columns
        return Layout.of(source, key, self.model.definition, self.context)

    def rows(self, columns: Mapping[str, str] | None = None) -> str:
        """A query for the rows with their clusters."""
        return score(
            self.model, self.dataset.reader, self.columns() if columns is None else columns
        )


def clear_outputs(
    store: Store,
    model: str,
    source: Source,
    replace: bool,
    moves: bool = False,
    offers: str = OFFERS,
) -> dict[str, Output]:
    """The model's tables by role. Once it has a table of moves, that is always one of them."""
    match = {"model": model, "table_role": "moves"}
    moves = moves or bool(store.engine.select(store.table("tables"), "table_name", match))
    return {
        role: clear_output(
            store, model, role, table_name(model, role), source, replace, offers=offers
        )
        for role in ["clusters", "centroids"] + ["moves"] * moves
    }


def summarise(outcome: Outcome, written: Table | None, started: float) -> Result:
    """The result's figures. `written` is a table of `outcome.rows()`, if there is one."""
    dataset, model, fit = outcome.dataset, outcome.model, outcome.fit
    sizes = confirmed_sizes(dataset, model, fit, written)
    medoids = _medoids(outcome) if model.definition.center == "medoid" else {}
    ending = [_ENDINGS[fit.state].format(model.definition)] if fit.state in _ENDINGS else []
    clusters = []
    for i, label in enumerate(model.labels, 1):
        size, _, sse = sizes.get(i, Size())
        phrase = describe(model, i)
        clusters.append(Cluster(i, label, size, model.center(i), sse, phrase, medoids.get(i)))
    return Result(
        model=model.name,
        rows=sum(cluster.size for cluster in clusters),
        skipped_rows=sizes.get(None, Size()).rows,
        k=model.k,
        iterations=fit.passes,
        converged=not ending,
        sse=sum(cluster.sse for cluster in clusters),
        seconds=time.perf_counter() - started,
        clusters=tuple(clusters),
        tables={},
        database=dataset.engine.location,
        key=dataset.key.columns,
        scale=model.definition.scale,
        warnings=(*ending, *outcome.warnings),
        fitted=model,
    )


def _medoids(outcome: Outcome) -> dict[int, dict[str, Any]]:
    """The key of the row at each centre, the least one where rows are equal."""
    key, engine = outcome.dataset.key.columns, outcome.dataset.engine
    if not key:
        return {}
    aliases = names.numbered("key", len(key))
    scored = outcome.rows(dict(zip(key, aliases, strict=True)))
    rows = engine.query(engine.dialect.render("nearest_keys", scored=scored, keys=aliases))
    return {cluster_id: dict(zip(key, values, strict=True)) for cluster_id, *values in rows}


def centroids(dialect: Dialect, result: Result, fitted_at: datetime) -> str:
    """A query for the rows of the centroids table."""
    features = result.fitted.features
    renamed = names.beside((feature.column for feature in features), CENTROID_COLUMNS)
    types = {
        "cluster_id": "INTEGER",
        "cluster_label": dialect.text_type,
        **{
            renamed[f.column]: dialect.text_type if f.is_text else dialect.float_type
            for f in features
        },
        "row_count": "BIGINT",
        "sse": dialect.float_type,
        "fitted_at": dialect.time_type,
        "description": dialect.text_type,
    }
    rows: list[list[Value]] = [
        [c.id, c.label, *c.center.values(), c.size, c.sse, fitted_at, c.description]
        for c in result.clusters
    ]
    if result.fitted.definition.center == "medoid":
        types["medoid_key"] = dialect.text_type
        for row, cluster in zip(rows, result.clusters, strict=True):
            row.append(cluster.medoid_key)
    return dialect.render("typed_rows", types=types, rows=rows)
