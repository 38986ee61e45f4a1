"""A model with its rows, their figures, and the check that what was written has them."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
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
from kmeans_sql.data.features import unscaled
from kmeans_sql.data.snapshot import Snapshot
from kmeans_sql.errors import BusyError
from kmeans_sql.model import Model
from kmeans_sql.publish.describe import describe
from kmeans_sql.publish.scoring import key_among_scores, output_columns, score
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


class Size(NamedTuple):
    """One cluster's rows, weight and SSE."""

    rows: int = 0
    weight: float = 0.0
    sse: float = 0.0


#: By cluster number. Rows that have no cluster are under None.
Sizes = Mapping[int | None, Size]


@dataclass(frozen=True)
class Outcome:
    """A model, with the rows that it gives their clusters."""

    dataset: Snapshot
    model: Model
    #: None if the centres are stored ones, and the rows are only assigned to them.
    fit: Fit | None
    warnings: tuple[str, ...] = ()
    context: Context = field(default_factory=Context)

    def columns(self) -> dict[str, str]:
        """The source columns of the clusters table, and their names there."""
        return output_columns(self.layout().published)

    def published_key(self) -> list[str]:
        """The key's columns, as the clusters table names them."""
        return key_among_scores(self.layout())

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


def build_result(outcome: Outcome, sizes: Sizes | None, started: float) -> Result:
    """The result's figures. Unless their `sizes` are known, the rows are scored for them."""
    dataset = outcome.dataset
    model = outcome.model
    fit = outcome.fit
    sizes = sizes or confirmed_sizes(outcome)
    if not any(cluster_id in sizes for cluster_id in model.ids):
        raise dataset.too_few_points(model.k, 0)
    medoids = _medoids(outcome) if model.definition.center == "medoid" else {}
    state = fit.state if fit else "converged"
    ending = [_ENDINGS[state].format(model.definition)] if state in _ENDINGS else []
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
        iterations=fit.passes if fit else 0,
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


def centroids(dialect: Dialect, result: Result, fitted_at: datetime, headed: bool = False) -> str:
    """A query for the rows of the centroids table, or `headed` for people to read."""
    model = result.fitted
    features = model.features
    renamed = names.beside((feature.column for feature in features), CENTROID_COLUMNS)
    if headed:
        renamed = {name: model.definition.heading(there) for name, there in renamed.items()}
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
        [c.id, c.label, *_figures(model, c.id), c.size, c.sse, fitted_at, c.description]
        for c in result.clusters
    ]
    if model.definition.center == "medoid":
        types["medoid_key"] = dialect.text_type
        for row, cluster in zip(rows, result.clusters, strict=True):
            row.append(cluster.medoid_key)
    columns = {name: name for name in map(dialect.quote, types)}
    for feature in features:
        name = dialect.quote(renamed[feature.column])
        columns[name] = feature.decode_sql(dialect, name)
    relation = dialect.relation(types, rows)
    return dialect.select(columns, relation)


def _figures(model: Model, cluster_id: int) -> Iterator[float | str]:
    """A centre's numbers and levels. A time stays a number of days, for SQL to convert."""
    values = unscaled(model.features, model.point(cluster_id))
    for feature, own in zip(model.features, values, strict=True):
        shown = feature.decode(own)
        yield shown if isinstance(shown, float | str) else own[0]


def read_sizes(engine: Engine, scored: str, weight: str | None = None) -> Sizes:
    """Count a relation of scored rows. `weight` is SQL."""
    rows = engine.read(engine.dialect.render("sizes", scored=scored, weight=weight))
    return {cluster_id: Size(*figures) for cluster_id, *figures in rows}


def confirmed_sizes(
    outcome: Outcome,
    table: Table | None = None,
    written: Sizes | None = None,
    expected: Sequence[float] | None = None,
) -> Sizes:
    """The clusters' sizes, once the source and any `table` of `outcome.rows()` agree with the fit.

    `written` are that table's sizes, if they have been read. Without a fit, `expected` may give
    the rows of each centre, which spares scoring them again.
    """
    dataset = outcome.dataset
    engine = dataset.engine
    weight = dataset.reader.weight
    expected = outcome.fit.weights if outcome.fit else expected
    if table:
        written = written or read_sizes(engine, engine.written(table))
    if written and expected and not weight and _agree(written, outcome, expected):
        return written
    scored = outcome.rows({weight.column: "weight"} if weight else {})
    weighing = weight.values(engine.dialect, engine.dialect.quote("weight"))[0] if weight else None
    sizes = read_sizes(engine, f"({scored})", weighing)
    if _source_changed(sizes, outcome):
        raise BusyError(f"The rows of {dataset.source} changed during the run. Try again.")
    if table and _counts(written or {}) != _counts(sizes):
        raise altered_error(table, "does not hold the rows that were fitted")
    return sizes


def _agree(sizes: Sizes, outcome: Outcome, weights: Sequence[float]) -> bool:
    found = [sizes.get(cluster_id, Size()).weight for cluster_id in outcome.model.ids]
    return sum(_counts(sizes).values()) == outcome.dataset.rows and _equal(found, weights)


def _source_changed(sizes: Sizes, outcome: Outcome) -> bool:
    """Whether the rows have changed. A pass decides: scoring can round a near tie otherwise."""
    dataset = outcome.dataset
    fit = outcome.fit
    if sum(_counts(sizes).values()) != dataset.rows:
        return True
    if not (fit and isinstance(dataset, Dataset)) or _agree(sizes, outcome, fit.weights):
        return False
    space = space_for(dataset, outcome.model.definition, Tuning())
    (again,) = space.rule.update(space, dataset.points, [fit.centers], False)
    return not _equal(again.weights, fit.weights)


def _counts(sizes: Sizes) -> dict[int | None, int]:
    return {cluster_id: size.rows for cluster_id, size in sizes.items()}


def _equal(weights: Sequence[float], others: Sequence[float]) -> bool:
    return all(math.isclose(a, b, rel_tol=1e-9) for a, b in zip(weights, others, strict=True))
