"""The medoid: the row with the least sum of distances to the rest of its cluster.

Trying every row would take time that grows with the square of the rows. So the candidates are the
present medoid and a bounded number of rows near an anchor, the best place for a centre that need
not be a row. The sum never rises, so a fit ends.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeans_sql.backends.engine import Row
from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.space import CenterRule, ClusterStatistics, Space
from kmeans_sql.data.points import Points
from kmeans_sql.names import numbered

ANYWHERE = sys.float_info.max
#: A point at this distance is at the centre. Minkowski distances are never quite 0.
NOTHING = 1e-26


@dataclass(frozen=True)
class Medoid(CenterRule):
    """The row with the least sum of distances to its cluster, sought near the `anchor`."""

    anchor: CenterRule

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[ClusterStatistics]:
        count = max(
            space.tuning.medoid_pairs // (points.rows * len(batch)), space.tuning.min_candidates
        )
        all_stats = self.anchor.update(space, points, batch, True)
        return [
            replace(stats, centers=_medoids(space, points, centers, stats, count))
            for centers, stats in zip(batch, all_stats, strict=True)
        ]


def _medoids(
    space: Space, points: Points, centers: Centers, stats: ClusterStatistics, count: int
) -> tuple[Center | None, ...]:
    many = points.rows >= space.tuning.medoid_many_rows
    anchors = stats.centers
    table = space.engine.scratch(space.assign(points, centers), large=many)
    pending = {i: (a, c) for i, (a, c) in enumerate(zip(anchors, centers, strict=True), 1) if a}
    found: dict[int, Center] = {}
    for radius in (_near(space, points, stats), ANYWHERE) if many else (ANYWHERE,):
        if pending := {i: pair for i, pair in pending.items() if i not in found}:
            found |= _choose(space, replace(points, sql=table.sql), pending, count, radius)
    space.engine.drop_scratch(table.sql)
    return tuple(found.get(cluster, anchor) for cluster, anchor in enumerate(anchors, 1))


def _near(space: Space, points: Points, stats: ClusterStatistics) -> float:
    """A distance from an anchor within which a few hundred rows are expected."""
    share = min(200 * len(stats.weights) / points.rows, 1)
    return space.metric.radius(stats.cost, stats.weights) * math.pow(share, 1 / len(space.xs))


def _choose(
    space: Space,
    assigned: Points,
    pairs: dict[int, tuple[Center, Center]],
    count: int,
    radius: float,
) -> dict[int, Center]:
    """The best candidate of each cluster for which `pairs` has an anchor and a centre."""
    engine = space.engine
    anchors = []
    for cluster, (anchor, center) in pairs.items():
        reach = max(radius, 1.001 * math.dist(anchor, center))
        anchors.append(list(map(engine.dialect.literal, (cluster, reach, *anchor, *center))))
    shape = {"anchors": anchors, "count": count, "metric": space.metric}
    candidates = engine.scratch(
        space.render("centers/candidates", assigned, **shape), large=radius < ANYWHERE
    ).sql
    distance = space.metric.published(engine.dialect, space.xs, numbered("c", len(space.xs)))
    rows = engine.read(
        space.render("centers/medoid", assigned, candidates=candidates, distance=distance)
    )
    engine.drop_scratch(candidates)
    return {row[0]: tuple(row[1:]) for row in rows}


class Weiszfeld(CenterRule):
    """Steps towards the geometric median, the place with the least sum of distances to some points.

    It resists far rows as a median or a medoid does, and a step costs no more than a mean. So it
    stands in for them while a start is searched for, and shows where to look for a medoid.

    Needs a metric whose cost is the distance itself.
    """

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[ClusterStatistics]:
        found = space.by_cluster("centers/weiszfeld", points, batch, True, nothing=NOTHING)
        return [
            ClusterStatistics(
                tuple(float(row[0]) if row else 0.0 for row in rows),
                tuple(_step(c, row) if row else None for c, row in zip(centers, rows, strict=True)),
                sum(row[1] for row in rows if row),
            )
            for centers, rows in zip(batch, found, strict=True)
        ]


def _step(center: Center, row: Row) -> Center:
    """One step of Weiszfeld's, held back by the weight on the centre (Vardi and Zhang)."""
    _, _, resting, pull, *target = row
    force = pull * math.dist(center, target) if pull else 0.0
    if force <= resting:
        return center
    return tuple(t + resting / force * (c - t) for c, t in zip(center, target, strict=True))
