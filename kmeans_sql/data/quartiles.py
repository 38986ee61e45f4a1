"""Exact quartiles of points, in which a row counts as many times as it weighs."""

import math
from collections.abc import Sequence

from kmeans_sql.data.points import Points
from kmeans_sql.engines.base import Engine

SHARES = (0.25, 0.5, 0.75)
#: An engine may hold all the values of its own PERCENTILE_CONT in memory, but spills a sort.
MAX_HELD_VALUES = 100_000_000


def has_own_percentiles(engine: Engine, points: Points, xs: Sequence[str]) -> bool:
    """Whether the engine's own aggregate can serve. It is much quicker, but takes no weights."""
    small = points.rows * len(xs) <= MAX_HELD_VALUES
    return engine.dialect.has_percentiles and not points.weighted and small


def quartiles(engine: Engine, points: Points, xs: Sequence[str]) -> list[Sequence[float]]:
    """The three quartiles of each axis, interpolated between rows as PERCENTILE_CONT does."""
    shape = {"points": points.sql, "weighted": points.weighted, "xs": xs}
    if has_own_percentiles(engine, points, xs):
        (row,) = engine.query(engine.dialect.render("quartiles", **shape))
        return [row[3 * i : 3 * i + 3] for i in range(len(xs))]
    total, unit = float(points.rows), 1.0
    if points.weighted:
        ((total, lightest),) = engine.query(f"SELECT SUM(w), MIN(w) FROM {points.sql} AS points")
        unit = min(lightest, unit)
    # The weight is cut into rows of one unit, and each of those is read at its middle.
    places = [math.modf(share * (round(total / unit) - 1)) for share in SHARES]
    marks = [(place + step) * unit for _, place in places for step in (0.5, 1.5)]
    return [
        [
            low + fraction * (high - low)
            for (fraction, _), low, high in zip(places, row[::2], row[1::2], strict=True)
        ]
        for row in engine.query(engine.dialect.render("values_at", marks=marks, **shape))
    ]
