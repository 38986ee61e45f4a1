"""What a small sample tells of a fold before it is made. This decides only the speed."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from kmeans_sql.data.points import Points
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.operand import operand
from kmeans_sql.fit.space import Space

#: Paces make the test of each row longer. They repay that from so many dimensions, and if they
#: differ by this ratio.
MIN_DIMENSIONS, MIN_RATIO = 5, 2


@dataclass(frozen=True)
class Outlook:
    paces: tuple[float, ...]
    #: Rising widths of the margin, each with the share of all rows that it would keep.
    shares: list[tuple[float, float]]

    @classmethod
    def on(cls, space: Space, probe: Points, centers: Centers) -> Self:
        dialect, metric, found = space.engine.dialect, space.metric, paces(space, probe, centers)
        exact = operand(dialect, metric, [centers], probe.rows, apart=True, distances=True)
        sql = space.render("margins", probe, centers=exact, metric=metric, paces=found)
        buckets = space.engine.query(sql)
        total, below, shares = sum(weight for _, weight in buckets), 0.0, []
        for bucket, weight in sorted(buckets + space.rule.also_kept(space, probe, centers)):
            below += weight / total
            shares.append((math.exp(min(bucket + 1, 1000) / 4), below))
        return cls(found, shares)

    def keeping(self, share: float) -> float:
        """The width of the margin that keeps this share of all rows."""
        # The probe is too small to show rare rows, so scale down from where it shows enough.
        width, below = next(pair for pair in self.shares if pair[1] >= max(share, 0.01))
        return width * share / below


def paces(space: Space, probe: Points, centers: Centers) -> tuple[float, ...]:
    """How fast each centre is expected to move beside that of the typical row, unless all alike.

    In skewed data the few rows of the tail have wide clusters, whose centres move many times as
    far as the crowded ones. One margin for all would keep most of the crowd.
    """
    if not space.metric.euclidean or len(centers) == 1 or len(space.xs) < MIN_DIMENSIONS:
        return ()
    weights = space.rule.update(space, probe, [centers], False)[0].weights
    gaps = [sorted(math.dist(a, b) for b in centers)[1] for a in centers]
    if not all(gaps) or not all(weights):
        return ()
    # The error of a mean is its cluster's width over the root of its rows.
    logs = [math.log(gap / weight**0.5) for gap, weight in zip(gaps, weights, strict=True)]
    if max(logs) - min(logs) < math.log(MIN_RATIO):
        return ()
    typical = fmean(logs, weights)
    return tuple(math.exp(min(max(log - typical, -2), 3)) for log in logs)
