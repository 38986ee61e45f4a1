"""The medoid: the row with the least sum of distances to the rest of its cluster.

Trying every row would take time that grows with the square of the rows. So the candidates are the
present medoid and a bounded number of rows near an anchor, the best place for a centre that need
not be a row. The sum never rises, so a fit ends.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeans_sql.data.points import Points
from kmeans_sql.fit.metric import Center, Centers
from kmeans_sql.fit.space import CenterRule, Space, Tally
from kmeans_sql.fit.unfolded import Unfolded
from kmeans_sql.names import numbered

#: A pass measures about this many distances from a row to a candidate, or has the minimum.
PAIRS, MIN_CANDIDATES = 1_000_000, 4
#: From this many rows, only those near an anchor are sorted to find the nearest.
MANY_ROWS = 50_000
ANYWHERE = sys.float_info.max


@dataclass(frozen=True)
class Medoid(Unfolded):
    anchor: CenterRule

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        count = max(PAIRS // (points.rows * len(batch)), MIN_CANDIDATES)
        tallies = self.anchor.update(space, points, batch, True)
        return [
            replace(tally, centers=_medoids(space, points, centers, tally, count))
            for centers, tally in zip(batch, tallies, strict=True)
        ]


def _medoids(
    space: Space, points: Points, centers: Centers, tally: Tally, count: int
) -> tuple[Center | None, ...]:
    many, anchors = points.rows >= MANY_ROWS, tally.centers
    table = space.engine.scratch(space.assign(points, centers), large=many)
    pending = {i: (a, c) for i, (a, c) in enumerate(zip(anchors, centers, strict=True), 1) if a}
    found: dict[int, Center] = {}
    for radius in (_near(space, points, tally), ANYWHERE) if many else (ANYWHERE,):
        if pending := {i: pair for i, pair in pending.items() if i not in found}:
            found |= _choose(space, replace(points, sql=table.sql), pending, count, radius)
    space.engine.drop_scratch(table.sql)
    return tuple(found.get(cluster, anchor) for cluster, anchor in enumerate(anchors, 1))


def _near(space: Space, points: Points, tally: Tally) -> float:
    """A distance from an anchor within which a few hundred rows are expected."""
    share = min(200 * len(tally.weights) / points.rows, 1)
    return space.metric.radius(tally.cost, tally.weights) * math.pow(share, 1 / len(space.xs))


def _choose(
    space: Space,
    assigned: Points,
    pairs: dict[int, tuple[Center, Center]],
    count: int,
    radius: float,
) -> dict[int, Center]:
    """The best candidate of each cluster for which `pairs` has an anchor and a centre."""
    engine, anchors = space.engine, []
    for cluster, (anchor, center) in pairs.items():
        reach = max(radius, 1.001 * math.dist(anchor, center))
        anchors.append(list(map(engine.dialect.literal, (cluster, reach, *anchor, *center))))
    shape = {"anchors": anchors, "count": count, "metric": space.metric}
    candidates = engine.scratch(
        space.render("centers/candidates", assigned, **shape), large=radius < ANYWHERE
    ).sql
    distance = space.metric.published(engine.dialect, space.xs, numbered("c", len(space.xs)))
    rows = engine.query(
        space.render("centers/medoid", assigned, candidates=candidates, distance=distance)
    )
    engine.drop_scratch(candidates)
    return {row[0]: tuple(row[1:]) for row in rows}
