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
PAIRS, MIN_CANDIDATES = 1_000_000, 8
#: From this many rows, candidates are sought within so many times the anchor's distance from the
#: present centre.
MANY_ROWS, RADIUS = 50_000, 1.5


@dataclass(frozen=True)
class Medoid(Unfolded):
    anchor: CenterRule

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        count = max(PAIRS // (points.rows * len(batch)), MIN_CANDIDATES)
        tallies = self.anchor.update(space, points, batch, measure)
        return [
            replace(tally, centers=_medoids(space, points, centers, tally.centers, count))
            for centers, tally in zip(batch, tallies, strict=True)
        ]


def _medoids(
    space: Space, points: Points, centers: Centers, anchors: Sequence[Center | None], count: int
) -> tuple[Center | None, ...]:
    many = points.rows >= MANY_ROWS
    table = space.engine.scratch(space.assign(points, [centers]), large=many)
    assigned = replace(points, sql=table.sql)
    pairs = {i: (a, c) for i, (a, c) in enumerate(zip(anchors, centers, strict=True), 1) if a}
    found = _choose(space, assigned, pairs, count, near=many)
    # A start that is no row may have no row near it.
    if many and (missed := {i: pair for i, pair in pairs.items() if i not in found}):
        found |= _choose(space, assigned, missed, count, near=False)
    space.engine.drop_scratch(table.sql)
    return tuple(found.get(cluster, anchor) for cluster, anchor in enumerate(anchors, 1))


def _choose(
    space: Space, assigned: Points, pairs: dict[int, tuple[Center, Center]], count: int, near: bool
) -> dict[int, Center]:
    """The best candidate of each cluster for which `pairs` has an anchor and a centre."""
    dialect, anchors = space.engine.dialect, []
    for cluster, (anchor, center) in pairs.items():
        radius = RADIUS * math.dist(anchor, center) if near else sys.float_info.max
        anchors.append([dialect.literal(value) for value in (cluster, radius, *anchor, *center)])
    shape = {"anchors": anchors, "count": count, "metric": space.metric}
    candidates = space.render("centers/candidates", assigned, **shape)
    distance = space.metric.published(dialect, space.xs, numbered("c", len(space.xs)))
    sql = space.render("centers/medoid", assigned, candidates=candidates, distance=distance)
    return {row[0]: tuple(row[1:]) for row in space.engine.query(sql)}
