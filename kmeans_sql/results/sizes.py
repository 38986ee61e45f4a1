"""The sizes of the clusters in scored rows, and the check that they are those of the fit."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.engines.base import Engine, altered_error
from kmeans_sql.engines.catalog import Table
from kmeans_sql.errors import BusyError
from kmeans_sql.fit.geometry import space_for
from kmeans_sql.fit.lloyd import Fit
from kmeans_sql.model import Model
from kmeans_sql.results.score import score


class Size(NamedTuple):
    rows: int = 0
    weight: float = 0.0
    sse: float = 0.0


#: By cluster number. Rows that have no cluster are under None.
Sizes = Mapping[int | None, Size]


def read_sizes(engine: Engine, scored: str, weight: str | None = None) -> Sizes:
    """Count a relation of scored rows. `weight` is SQL."""
    rows = engine.query(engine.dialect.render("sizes", scored=scored, weight=weight))
    return {cluster_id: Size(*figures) for cluster_id, *figures in rows}


def confirmed_sizes(dataset: Dataset, model: Model, fit: Fit, table: Table | None) -> Sizes:
    """The clusters' sizes, once the source and any written `table` agree with the fit."""
    engine, weight = dataset.engine, dataset.reader.weight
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
    return sum(_counts(sizes).values()) == dataset.census.rows and _equal(found, weights)


def _source_changed(sizes: Sizes, dataset: Dataset, model: Model, fit: Fit) -> bool:
    """Scoring can round a near tie otherwise than the fit did, so the fit's own pass decides."""
    space = space_for(dataset, model.definition)
    (again,) = space.rule.update(space, dataset.points, [fit.centers], False)
    total = sum(_counts(sizes).values())
    return total != dataset.census.rows or not _equal(again.weights, fit.weights)


def _counts(sizes: Sizes) -> dict[int | None, int]:
    return {cluster_id: size.rows for cluster_id, size in sizes.items()}


def _equal(weights: Sequence[float], others: Sequence[float]) -> bool:
    return all(math.isclose(a, b, rel_tol=1e-9) for a, b in zip(weights, others, strict=True))
