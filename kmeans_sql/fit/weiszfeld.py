"""Steps towards the geometric median, the place with the least sum of distances to some points.

It resists far rows as a median or a medoid does, and a step costs no more than a mean. So it
stands in for them while a start is searched for, and shows where to look for a medoid.
"""

import math
from collections.abc import Sequence

from kmeans_sql.data.points import Points
from kmeans_sql.engines.base import Row
from kmeans_sql.fit.metric import Center, Centers
from kmeans_sql.fit.space import Space, Tally
from kmeans_sql.fit.unfolded import Unfolded

#: A point at this distance is at the centre. Minkowski distances are never quite 0.
NOTHING = 1e-26


class Weiszfeld(Unfolded):
    """Needs a metric whose cost is the distance itself."""

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        found = space.by_cluster("centers/weiszfeld", points, batch, True, nothing=NOTHING)
        return [
            Tally(
                tuple(float(row[0]) if row else 0.0 for row in rows),
                tuple(_step(c, row) if row else None for c, row in zip(centers, rows, strict=True)),
                sum(row[1] for row in rows if row),
            )
            for centers, rows in zip(batch, found, strict=True)
        ]


def _step(center: Center, row: Row) -> Center:
    """The weight that rests on the centre holds it back, as Vardi and Zhang showed."""
    _, _, resting, pull, *target = row
    force = pull * math.dist(center, target) if pull else 0.0
    if force <= resting:
        return center
    return tuple(t + resting / force * (c - t) for c, t in zip(center, target, strict=True))
