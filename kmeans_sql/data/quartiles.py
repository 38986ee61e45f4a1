"""Exact quartiles of points, in which a row counts as many times as it weighs."""

from collections.abc import Sequence

from kmeans_sql.data.points import Points
from kmeans_sql.sql.dialect import Dialect

#: An engine may hold all the values of its own PERCENTILE_CONT in memory, but spills a sort.
MAX_HELD_VALUES = 100_000_000


def has_own_percentiles(dialect: Dialect, points: Points, xs: Sequence[str]) -> bool:
    """Whether the engine's own aggregate can serve. It is much quicker, but takes no weights."""
    small = points.rows * len(xs) <= MAX_HELD_VALUES
    return dialect.has_percentiles and not points.weighted and small


def quartiles_sql(dialect: Dialect, points: Points, xs: Sequence[str]) -> str:
    """A query for `q1`, `q2` and `q3` of each `axis`, which counts `xs` from 1."""
    template = "quartiles" if has_own_percentiles(dialect, points, xs) else "weighted_quartiles"
    return dialect.render(template, points=points.sql, weighted=points.weighted, xs=xs)
