"""The median of a cluster's rows on each axis, which a few far rows cannot drag away.

A median depends only on which side of it a value lies. So pruning moves the rows that cannot change
cluster into a small box around their centre, where most become equal and are stored once. Medians
that come out inside the box are those of all rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from kmeans_sql.backends.engine import Row
from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.assign import ROUNDING, Bound
from kmeans_sql.cluster.centers import Mean
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.cluster.space import CenterRule, ClusterStatistics, Space
from kmeans_sql.data.features import Category, Feature, unscaled
from kmeans_sql.data.points import Points
from kmeans_sql.data.scaling import has_own_percentiles

#: The reach of a box that holds every value.
UNBOXED = 1e300


@dataclass(frozen=True, kw_only=True)
class Boxed(Points):
    """Compressed rows of `parent`, with boxes that extend their `reaches` from the centres."""

    parent: Points
    centers: Centers
    reaches: Sequence[float]

    def holds(self, rows: Sequence[Row | None]) -> bool:
        """Whether the middle values of each cluster are inside its box."""
        return all(
            row is None or _widest(row[3:], center) + row[2] / 2 < 0.999 * reach
            for row, center, reach in zip(rows, self.centers, self.reaches, strict=True)
        )


class Median(CenterRule):
    """The median on each axis."""

    def can_compress(self, metric: Metric, measure: bool) -> bool:
        return not measure

    def uncompressed_weight(self, space: Space, points: Points, centers: Centers) -> list[Row]:
        shape = {"assigned": space.assign(points, centers), "centers": centers}
        return space.engine.read(space.render("centers/inside_boxes", points, **shape))

    def compress(self, space: Space, points: Points, centers: Centers, bound: Bound) -> Points:
        reach = bound.width
        if space.metric.power != 1:
            # A Manhattan gap survives any box. Others need room between the boxes.
            room = min(_widest(a, b) for a, b in combinations(centers, 2)) - reach
            reach = min(reach, max(room, 0) / (2 * len(space.xs) ** (1 / space.metric.power)))
        boxed = _box(space, points, centers, bound, [reach] * len(centers))
        # In a sparse cluster no value is near the median, so its rows must stay as they are.
        (rows,) = _medians(space, boxed, [centers], False)
        reaches = [UNBOXED if row and row[2] >= reach else reach for row in rows]
        if UNBOXED not in reaches:
            return boxed
        space.engine.drop_scratch(boxed.sql)
        return _box(space, points, centers, bound, reaches)

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[ClusterStatistics]:
        found = _medians(space, points, batch, measure)
        wider = None
        compress = points
        while isinstance(compress, Boxed):
            wider = wider if compress.holds(found[0]) else compress.parent
            compress = compress.parent
        return self.update(space, wider, batch, measure) if wider else list(map(_statistics, found))


def _box(
    space: Space, points: Points, centers: Centers, bound: Bound, reaches: Sequence[float]
) -> Boxed:
    assigned = space.assign_with_rival(points, centers, bound)
    shape = {"assigned": assigned, "centers": centers, "reaches": reaches}
    kept = space.keep(space.render("centers/compress_medians", points, **shape))
    return Boxed(kept.sql, kept.rows, parent=points, centers=centers, reaches=reaches)


def _medians(
    space: Space, points: Points, batch: Sequence[Centers], measure: bool
) -> list[list[Row | None]]:
    """For each cluster: weight, cost, the widest gap between two middle values, and the median."""
    template = "centers/median"
    box = {}
    if isinstance(points, Boxed):
        template = "centers/boxed_median"
        box = {"centers": points.centers, "reaches": points.reaches}
    elif has_own_percentiles(space.engine.dialect, points, space.xs):
        template = "centers/unweighted_median"
    return space.by_cluster(template, points, batch, measure, (), rounding=ROUNDING, **box)


def _statistics(rows: Sequence[Row | None]) -> ClusterStatistics:
    return ClusterStatistics(
        tuple(float(row[0]) if row else 0.0 for row in rows),
        tuple(tuple(row[3:]) if row else None for row in rows),
        sum(float(row[1]) for row in rows if row),
    )


def _widest(a: Center, b: Center) -> float:
    return max(abs(x - y) for x, y in zip(a, b, strict=True))


@dataclass(frozen=True)
class MedianAndMode(CenterRule):
    """Medians beside categories, whose centre is the commonest one.

    The median of one-hot axes is 0 on all of them unless one category has a majority, so it would
    name no category. Of the places that do name one, the commonest is nearest to the rows.
    """

    features: Sequence[Feature]

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[ClusterStatistics]:
        medians = Median().update(space, points, batch, measure)
        all_stats = []
        for stats, means in zip(medians, Mean().update(space, points, batch, False), strict=True):
            pairs = zip(stats.centers, means.centers, strict=True)
            centers = (median and mean and self._center(median, mean) for median, mean in pairs)
            all_stats.append(replace(stats, centers=tuple(centers)))
        return all_stats

    def _center(self, median: Center, mean: Center) -> Center:
        center: list[float] = []
        for feature, shares in zip(self.features, unscaled(self.features, mean), strict=True):
            if isinstance(feature, Category):
                commonest = feature.encode(feature.decode(shares))
                center += (a.coordinate(v) for a, v in zip(feature.axes, commonest, strict=True))
            else:
                center.append(median[len(center)])
        return tuple(center)
