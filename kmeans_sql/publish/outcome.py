"""A numbered fit, its figures, and the check that scored rows have the sizes of the fit."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from kmeans_sql import names
from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.dialect import Dialect, Value
from kmeans_sql.backends.engine import Engine, altered_error
from kmeans_sql.cluster.fit import space_for
from kmeans_sql.cluster.lloyd import Fit
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.errors import BusyError
from kmeans_sql.model import Model
from kmeans_sql.publish.describe import describe
from kmeans_sql.publish.scoring import output_columns, score
from kmeans_sql.results import Cluster, Result
from kmeans_sql.store.layout import Context, Layout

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
        """What the model must remember of its source's columns."""
        source = self.dataset.source
        key = self.dataset.key.columns
        return Layout.of(source, key, self.model.definition, self.context)

    def rows(self, columns: Mapping[str, str] | None = None) -> str:
        """A query for the rows with their clusters."""
        return score(
            self.model, self.dataset.reader, self.columns() if columns is None else columns
        )


def build_result(outcome: Outcome, written: Table | None, started: float) -> Result:
    """The result's figures. `written` is a table of `outcome.rows()`, if there is one."""
    dataset = outcome.dataset
    model = outcome.model
    fit = outcome.fit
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
    key = outcome.dataset.key.columns
    engine = outcome.dataset.engine
    if not key:
        return {}
    aliases = names.numbered("key", len(key))
    scored = outcome.rows(dict(zip(key, aliases, strict=True)))
    rows = engine.read(engine.dialect.render("nearest_keys", scored=scored, keys=aliases))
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


class Size(NamedTuple):
    """One cluster's rows, weight and SSE."""

    rows: int = 0
    weight: float = 0.0
    sse: float = 0.0


#: By cluster number. Rows that have no cluster are under None.
Sizes = Mapping[int | None, Size]


def read_sizes(engine: Engine, scored: str, weight: str | None = None) -> Sizes:
    """Count a relation of scored rows. `weight` is SQL."""
    rows = engine.read(engine.dialect.render("sizes", scored=scored, weight=weight))
    return {cluster_id: Size(*figures) for cluster_id, *figures in rows}


def confirmed_sizes(dataset: Dataset, model: Model, fit: Fit, table: Table | None) -> Sizes:
    """The clusters' sizes, once the source and any written `table` agree with the fit."""
    engine = dataset.engine
    weight = dataset.reader.weight
    written = read_sizes(engine, engine.written(table)) if table else {}
    if written and not weight and _agree(written, dataset, model, fit.weights):
        return written
    scored = score(model, dataset.reader, {weight.column: "weight"} if weight else {})
    weighing = weight.values(engine.dialect, engine.dialect.quote("weight"))[0] if weight else None
    sizes = read_sizes(engine, f"({scored})", weighing)
    if not _agree(sizes, dataset, model, fit.weights) and _source_changed(
        sizes, dataset, model, fit
    ):
        raise BusyError(f"The rows of {dataset.source} changed during the run. Try again.")
    if table and _counts(written) != _counts(sizes):
        raise altered_error(table, "does not hold the rows that were fitted")
    return sizes


def _agree(sizes: Sizes, dataset: Dataset, model: Model, weights: Sequence[float]) -> bool:
    found = [sizes.get(cluster_id, Size()).weight for cluster_id in model.ids]
    return sum(_counts(sizes).values()) == dataset.statistics.rows and _equal(found, weights)


def _source_changed(sizes: Sizes, dataset: Dataset, model: Model, fit: Fit) -> bool:
    """Whether the rows have changed. A pass decides: scoring can round a near tie otherwise."""
    space = space_for(dataset, model.definition, Tuning())
    (again,) = space.rule.update(space, dataset.points, [fit.centers], False)
    total = sum(_counts(sizes).values())
    return total != dataset.statistics.rows or not _equal(again.weights, fit.weights)


def _counts(sizes: Sizes) -> dict[int | None, int]:
    return {cluster_id: size.rows for cluster_id, size in sizes.items()}


def _equal(weights: Sequence[float], others: Sequence[float]) -> bool:
    return all(math.isclose(a, b, rel_tol=1e-9) for a, b in zip(weights, others, strict=True))
