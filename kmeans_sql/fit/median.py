"""The median of a cluster's rows on each axis, which a few far rows cannot drag away.

A median depends only on which side of it a value lies. So a fold moves the rows that cannot change
cluster into a small box around their centre, where most become equal and are stored once. Medians
that come out inside the box are those of all rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from kmeans_sql.data.points import Points
from kmeans_sql.data.quartiles import has_own_percentiles
from kmeans_sql.engines.base import Row
from kmeans_sql.fit.metric import Center, Centers, Metric
from kmeans_sql.fit.space import Space, Tally

#: Sums of weights that agree to this fraction are equal.
ROUNDING = 2.0**-44


@dataclass(frozen=True, kw_only=True)
class Boxed(Points):
    """A fold of `parent`, with boxes that extend `reach` from the centres on each axis."""

    parent: Points
    centers: Centers
    reach: float

    def holds(self, rows: Sequence[Row | None]) -> bool:
        """Whether the middle values of each cluster are inside its box."""
        return all(
            row is None or _widest(row[3:], center) + row[2] / 2 < 0.999 * self.reach
            for row, center in zip(rows, self.centers, strict=True)
        )


class Median:
    def folds(self, metric: Metric, measure: bool) -> bool:
        # Boxing shortens a Manhattan distance by the same length for any centre in the box.
        return metric.power == 1 or not measure

    def fold(self, space: Space, points: Points, centers: Centers, margin: float) -> Points:
        reach = margin
        if space.metric.power != 1:
            # Only a Manhattan margin survives any box. Others need room between the boxes.
            room = min(_widest(a, b) for a, b in combinations(centers, 2)) - margin
            reach = min(margin, max(room, 0) / (2 * len(space.xs)))
        assigned = space.assign(points, [centers], margin=margin)
        shape = {"assigned": assigned, "centers": centers, "reach": reach}
        kept = space.keep(space.render("centers/box", points, **shape))
        return Boxed(kept.sql, kept.rows, parent=points, centers=centers, reach=reach)

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        found = _medians(space, points, batch, measure)
        tallies = list(map(_tally, found))
        while isinstance(points, Boxed):
            if not points.holds(found[0]):
                # The cost stays that of the fold, to which the loop adds what the fold hides.
                found = _medians(space, points.parent, batch, False)
                tallies = [replace(tallies[0], centers=_tally(found[0]).centers)]
            points = points.parent
        return tallies


def _medians(
    space: Space, points: Points, batch: Sequence[Centers], measure: bool
) -> list[list[Row | None]]:
    """For each cluster: weight, cost, the widest gap between two middle values, and the median."""
    own = has_own_percentiles(space.engine, points, space.xs)
    template = "centers/unweighted_median" if own else "centers/median"
    return space.by_cluster(template, points, batch, measure, rounding=ROUNDING)


def _tally(rows: Sequence[Row | None]) -> Tally:
    return Tally(
        tuple(float(row[0]) if row else 0.0 for row in rows),
        tuple(tuple(row[3:]) if row else None for row in rows),
        sum(float(row[1]) for row in rows if row),
    )


def _widest(a: Center, b: Center) -> float:
    return max(abs(x - y) for x, y in zip(a, b, strict=True))
