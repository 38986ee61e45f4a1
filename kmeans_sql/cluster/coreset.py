"""Coresets: weighted samples that stand for all the points, so that many starts cost little."""

from dataclasses import dataclass, replace

from kmeans_sql.cluster.space import Space
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import axes_of
from kmeans_sql.data.points import Points, Rng


@dataclass(frozen=True)
class Coresets:
    """Three sizes of the same points. Where a table is small, they are one relation."""

    #: Distinct points, few enough to try many starts on.
    small: Points
    #: Brings a start close to where all rows would take it.
    medium: Points
    #: Stands for every row exactly.
    exact: Points


def build_coresets(dataset: Dataset, space: Space, k: int, rng: Rng) -> Coresets:
    """Sample the points for a fit of up to k clusters."""
    exact = dataset.points
    affordable = min(exact.rows // space.tuning.rows_per_small, space.tuning.max_small)
    size = max(
        space.tuning.min_coreset,
        k * max(space.tuning.rows_per_cluster, 4 * len(space.xs)),
        affordable,
    )
    few = max(space.tuning.small_table, 2 * size)

    def thinned(points: Points) -> Points:
        rows = max(min(points.rows / space.tuning.rows_per_medium, space.tuning.max_medium), size)
        return space.keep(sample(dataset, space, points, rows, rng))

    if exact.rows > few:
        space.engine.progress(f"Sampling {exact.rows:,} rows")
        medium = thinned(replace(exact, sql=replace(dataset.reader, lazy=True).points()))
        if _is_fair(dataset, space, medium):
            return _nested(dataset, space, exact, medium, size, rng)
        space.engine.drop_scratch(medium.sql)
    # A hash takes all of a point's duplicates or none. Where that matters, grouping is cheap.
    exact = distinct(space, exact)
    if exact.rows < k:
        raise dataset.too_few_points(k, count_distinct(space, exact))
    if exact.rows <= few:
        return Coresets(exact, exact, exact)
    return _nested(dataset, space, exact, thinned(exact), size, rng)


def distinct(space: Space, points: Points) -> Points:
    """Store the distinct points, each with the weight of its copies."""
    return space.keep(space.render("distinct", points))


def count_distinct(space: Space, points: Points) -> int:
    """How many clusters the points can form. Directions that agree to rounding are one."""
    values = [f"FLOOR({x} * 1e11 + 0.5)" if space.metric.unit_length else x for x in space.xs]
    columns = ", ".join(f"{value} AS {x}" for value, x in zip(values, space.xs, strict=True))
    return space.engine.count(f"(SELECT DISTINCT {columns} FROM {points.sql} AS points)")


def _nested(
    dataset: Dataset, space: Space, exact: Points, medium: Points, size: int, rng: Rng
) -> Coresets:
    if medium.rows <= 2 * size:
        small = distinct(space, medium)
        return Coresets(small, small, exact)
    sampled = Points(f"({sample(dataset, space, medium, size, rng)})", size)
    return Coresets(distinct(space, sampled), medium, exact)


def sample(dataset: Dataset, space: Space, points: Points, size: float, rng: Rng) -> str:
    """A query for about `size` points: some spread evenly, and some by distance from the mean.

    Only the axes that have far-out values count for the distance.
    """
    pairs = list(zip(axes_of(dataset.features), dataset.statistics.spreads, strict=True))
    variances = [(spread.deviation / axis.scale) ** 2 for axis, spread in pairs]
    total = sum(variances)
    tailed = 0.0
    mean = {}
    for x, (axis, spread), variance in zip(space.xs, pairs, variances, strict=True):
        extent = max(spread.high - spread.mean, spread.mean - spread.low) / axis.scale
        if not space.metric.unit_length and extent**2 > space.tuning.far_out**2 * total > 0:
            mean[x] = axis.coordinate(spread.mean)
            tailed = tailed + variance / total
    rate = size / dataset.statistics.weight
    shape = {"mean": mean, "even": rate * (1 - tailed / 2), "far": rate / 2 / (total or 1)}
    return space.render("sample", points, **shape, **rng.hash_arguments())


def _is_fair(dataset: Dataset, space: Space, sampled: Points) -> bool:
    """Whether a sample has about the weight of all rows, in enough different points."""
    ((weight, hashes),) = space.engine.read(
        f"SELECT COALESCE(SUM(w), 0), COUNT(DISTINCT h) FROM {sampled.sql} AS sampled"
    )
    allowed = 0.005 + 4 / max(sampled.rows, space.tuning.min_coreset) ** 0.5
    return bool(abs(weight / dataset.statistics.weight - 1) < allowed and hashes > sampled.rows / 2)
