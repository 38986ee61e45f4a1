"""Weighted samples of the points, on which starts are found and refined."""

from dataclasses import dataclass, replace

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import axes_of
from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.space import Space

#: A table of up to this many rows is its own summary.
SMALL_TABLE = 8_000
#: The size of the summary: so many rows for each cluster, more where there are many axes, and no
#: fewer than the minimum.
ROWS_PER_CLUSTER, MIN_ROWS = 80, 2_500
#: A large table affords a larger summary, which tells close optima apart.
SMALL_RATIO, MAX_AFFORDABLE = 800, 12_000
#: The middle sample has one row in so many, and no more than the maximum.
MIDDLE_RATIO, MAX_MIDDLE = 16, 1_000_000
#: A value is far out beyond this many times the root mean square distance from the mean.
FAR_OUT = 2.5


@dataclass(frozen=True)
class Summary:
    """Three sizes of the same points. Where a table is small, they are one relation."""

    #: Distinct points, few enough to try many starts on.
    small: Points
    #: Brings a start close to where all rows would take it.
    middle: Points
    #: Stands for every row exactly.
    exact: Points


def summarise(dataset: Dataset, space: Space, k: int, chance: Chance) -> Summary:
    """Sample the points for a fit of up to k clusters."""
    exact = dataset.points
    affordable = min(exact.rows // SMALL_RATIO, MAX_AFFORDABLE)
    size = max(MIN_ROWS, k * max(ROWS_PER_CLUSTER, 4 * len(space.xs)), affordable)
    few = max(SMALL_TABLE, 2 * size)

    def thinned(points: Points) -> Points:
        rows = max(min(points.rows / MIDDLE_RATIO, MAX_MIDDLE), size)
        return space.keep(sample(dataset, space, points, rows, chance))

    if exact.rows > few:
        space.engine.progress(f"Sampling {exact.rows:,} rows")
        middle = thinned(replace(exact, sql=replace(dataset.reader, lazy=True).points()))
        if _is_fair(dataset, space, middle):
            return _nested(dataset, space, exact, middle, size, chance)
        space.engine.drop_scratch(middle.sql)
    # A hash takes all of a point's duplicates or none. Where that matters, grouping is cheap.
    exact = distinct(space, exact)
    if exact.rows < k:
        raise dataset.too_few_points(k, count_distinct(space, exact))
    if exact.rows <= few:
        return Summary(exact, exact, exact)
    return _nested(dataset, space, exact, thinned(exact), size, chance)


def distinct(space: Space, points: Points) -> Points:
    return space.keep(space.render("distinct", points))


def count_distinct(space: Space, points: Points) -> int:
    """How many clusters the points can form. Directions that agree to rounding are one."""
    values = [f"FLOOR({x} * 1e11 + 0.5)" if space.metric.unit_length else x for x in space.xs]
    columns = ", ".join(f"{value} AS {x}" for value, x in zip(values, space.xs, strict=True))
    return space.engine.count(f"(SELECT DISTINCT {columns} FROM {points.sql} AS points)")


def _nested(
    dataset: Dataset, space: Space, exact: Points, middle: Points, size: int, chance: Chance
) -> Summary:
    if middle.rows <= 2 * size:
        small = distinct(space, middle)
        return Summary(small, small, exact)
    sampled = Points(f"({sample(dataset, space, middle, size, chance)})", size)
    return Summary(distinct(space, sampled), middle, exact)


def sample(dataset: Dataset, space: Space, points: Points, size: float, chance: Chance) -> str:
    """A query for about `size` points: some spread evenly, and some by distance from the mean.

    Only the axes that have far-out values count for the distance.
    """
    pairs = list(zip(axes_of(dataset.features), dataset.census.spreads, strict=True))
    variances = [(spread.deviation / axis.scale) ** 2 for axis, spread in pairs]
    total, tailed, mean = sum(variances), 0.0, {}
    for x, (axis, spread), variance in zip(space.xs, pairs, variances, strict=True):
        extent = max(spread.high - spread.mean, spread.mean - spread.low) / axis.scale
        if not space.metric.unit_length and extent**2 > FAR_OUT**2 * total > 0:
            mean[x], tailed = axis.coordinate(spread.mean), tailed + variance / total
    rate = size / dataset.census.weight
    shape = {"mean": mean, "even": rate * (1 - tailed / 2), "far": rate / 2 / (total or 1)}
    return space.render("sample", points, **shape, **chance.hash_arguments())


def _is_fair(dataset: Dataset, space: Space, sampled: Points) -> bool:
    """Whether a sample has about the weight of all rows, in enough different points."""
    ((weight, hashes),) = space.engine.query(
        f"SELECT COALESCE(SUM(w), 0), COUNT(DISTINCT h) FROM {sampled.sql} AS sampled"
    )
    allowed = 0.005 + 4 / max(sampled.rows, MIN_ROWS) ** 0.5
    return bool(abs(weight / dataset.census.weight - 1) < allowed and hashes > sampled.rows / 2)
