"""The median of a cluster's rows on each axis, which a few far rows cannot drag away.

A median depends only on which side of it a value lies. So a fold moves the rows that cannot change
cluster into a small box around their centre, where most become equal and are stored once. Medians
that come out inside the box are those of all rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from kmeans_sql.data.points import Points
from kmeans_sql.data.quartiles import has_own_percentiles
from kmeans_sql.engines.base import Row
from kmeans_sql.fit.margin import Margin
from kmeans_sql.fit.metric import Center, Centers, Metric
from kmeans_sql.fit.operand import ROUNDING
from kmeans_sql.fit.space import Space, Tally

#: The reach of a box that holds every value.
UNBOXED = 1e300


@dataclass(frozen=True, kw_only=True)
class Boxed(Points):
    """A fold of `parent`, with boxes that extend their `reaches` from the centres."""

    parent: Points
    centers: Centers
    reaches: Sequence[float]

    def holds(self, rows: Sequence[Row | None]) -> bool:
        """Whether the middle values of each cluster are inside its box."""
        return all(
            row is None or _widest(row[3:], center) + row[2] / 2 < 0.999 * reach
            for row, center, reach in zip(rows, self.centers, self.reaches, strict=True)
        )


class Median:
    def folds(self, metric: Metric, measure: bool) -> bool:
        return not measure

    def also_kept(self, space: Space, points: Points, centers: Centers) -> list[Row]:
        shape = {"assigned": space.assign(points, centers), "centers": centers}
        return space.engine.query(space.render("centers/inside_boxes", points, **shape))

    def fold(self, space: Space, points: Points, centers: Centers, margin: Margin) -> Points:
        reach = margin.width
        if space.metric.power != 1:
            # A Manhattan margin survives any box. Others need room between the boxes.
            room = min(_widest(a, b) for a, b in combinations(centers, 2)) - reach
            reach = min(reach, max(room, 0) / (2 * len(space.xs) ** (1 / space.metric.power)))
        boxed = _box(space, points, centers, margin, [reach] * len(centers))
        # In a sparse cluster no value is near the median, so its rows must stay as they are.
        (rows,) = _medians(space, boxed, [centers], False)
        reaches = [UNBOXED if row and row[2] >= reach else reach for row in rows]
        if UNBOXED not in reaches:
            return boxed
        space.engine.drop_scratch(boxed.sql)
        return _box(space, points, centers, margin, reaches)

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        found, wider, fold = _medians(space, points, batch, measure), None, points
        while isinstance(fold, Boxed):
            wider = wider if fold.holds(found[0]) else fold.parent
            fold = fold.parent
        return self.update(space, wider, batch, measure) if wider else list(map(_tally, found))


def _box(
    space: Space, points: Points, centers: Centers, margin: Margin, reaches: Sequence[float]
) -> Boxed:
    assigned = space.assign(points, centers, margin=margin)
    shape = {"assigned": assigned, "centers": centers, "reaches": reaches}
    kept = space.keep(space.render("centers/median_fold", points, **shape))
    return Boxed(kept.sql, kept.rows, parent=points, centers=centers, reaches=reaches)


def _medians(
    space: Space, points: Points, batch: Sequence[Centers], measure: bool
) -> list[list[Row | None]]:
    """For each cluster: weight, cost, the widest gap between two middle values, and the median."""
    template, box = "centers/median", {}
    if isinstance(points, Boxed):
        template = "centers/boxed_median"
        box = {"centers": points.centers, "reaches": points.reaches}
    elif has_own_percentiles(space.engine.dialect, points, space.xs):
        template = "centers/unweighted_median"
    return space.by_cluster(template, points, batch, measure, (), rounding=ROUNDING, **box)


def _tally(rows: Sequence[Row | None]) -> Tally:
    return Tally(
        tuple(float(row[0]) if row else 0.0 for row in rows),
        tuple(tuple(row[3:]) if row else None for row in rows),
        sum(float(row[1]) for row in rows if row),
    )


def _widest(a: Center, b: Center) -> float:
    return max(abs(x - y) for x, y in zip(a, b, strict=True))
