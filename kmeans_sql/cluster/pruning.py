"""Pruning by bounds: iterating on the few rows that can still change cluster.

A row's gap is its distance to the second nearest centre less that to the nearest. While the two
largest movements of the centres add up to less than the gap, the row stays where it is. So the
rows whose gap is beyond a chosen bound are compressed into one weighted row for each cluster, and
Lloyd's iterations on what is left are exactly those on all rows. Levels of pruning nest. The
choice of bound decides only the speed.
"""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from kmeans_sql.backends.kernel import Centers
from kmeans_sql.cluster.assign import Bound
from kmeans_sql.cluster.space import Space
from kmeans_sql.data.points import Points


@dataclass(frozen=True)
class Level:
    """Compressed points, which are exact while the centres stay within `bound` of `centers`."""

    points: Points
    centers: Centers
    bound: Bound
    #: The cost that the compressed rows lost, if cost is being measured.
    scatter: float


class Pruner:
    """The nested levels of one fit. `sample` is a few points that show how the gaps spread."""

    def __init__(self, space: Space, points: Points, sample: Points, measure: bool) -> None:
        self._space = space
        self._points = points
        self._sample = sample
        self._measure = measure
        self._levels: list[Level] = []
        self._histogram: GapHistogram | None = None
        self._futile = False
        #: The bound of the outermost level that the centres have just outrun.
        self._outrun = 0.0

    def prune(self, before: Centers, centers: Centers, forecast: float) -> tuple[Points, float]:
        """Drop the levels that the centres have outrun, and add one if that pays.

        Returns the smallest relation that is exact for these centres, and the cost that it hides.
        The centres were last at `before`, and `forecast` is all the movement still expected.
        """
        depth = len(self._valid(centers))
        self._outrun = self._levels[depth].bound.width if depth < len(self._levels) else 0.0
        self._drop_from(depth)
        top = self._levels[-1].points if self._levels else self._points
        if bound := self._next_bound(top, before, centers, forecast):
            self._levels.append(self._compress(top, centers, bound))
            # Ties and far fewer distinct points than rows mislead the sample.
            self._futile = self._levels[-1].points.rows > top.rows / 2
        return self.exact_for(centers), sum(level.scatter for level in self._levels)

    def exact_for(self, *states: Centers) -> Points:
        """The smallest existing relation that is exact for all these sets of centres."""
        valid = min(map(self._valid, states), key=len)
        return valid[-1].points if valid else self._points

    def close(self) -> None:
        """Drop every level's table."""
        self._drop_from(0)

    def _valid(self, centers: Centers) -> list[Level]:
        for depth, level in enumerate(self._levels):
            if not level.bound.holds(self._space.metric, level.centers, centers):
                return self._levels[:depth]
        return self._levels

    def _drop_from(self, depth: int) -> None:
        while len(self._levels) > depth:
            self._space.engine.drop_scratch(self._levels.pop().points.sql)
            self._futile = False

    def _next_bound(
        self, top: Points, before: Centers, centers: Centers, forecast: float
    ) -> Bound | None:
        """The bound for one more level, if that would repay its cost."""
        space = self._space
        tuning = self._space.tuning
        cheap = space.cheap_rows / max(top.rows, 1)
        if cheap >= 1 or self._futile or len(centers) == 1 or not math.isfinite(forecast):
            return None
        if self._histogram is None:
            self._histogram = GapHistogram.of(space, self._sample, centers)
        histogram = self._histogram
        share = top.rows / self._points.rows
        least = histogram.keeping(share * min(max(tuning.min_kept, cheap / 2), tuning.max_kept))
        most = histogram.keeping(share * tuning.max_kept)
        step = space.metric.movement(before, centers, histogram.speeds)
        if step:
            forecast = step * max(forecast / space.metric.movement(before, centers), 2)
        width = min(max(2 * forecast, self._outrun, least), most)
        # Before the first pass there is no step to go by.
        return Bound(width, histogram.speeds) if width > (2.5 * step or forecast / 2) else None

    def _compress(self, top: Points, centers: Centers, bound: Bound) -> Level:
        points = self._space.rule.compress(self._space, top, centers, bound)
        scatter = self._cost(top, centers) - self._cost(points, centers) if self._measure else 0.0
        return Level(points, centers, bound, scatter)

    def _cost(self, points: Points, centers: Centers) -> float:
        return self._space.rule.update(self._space, points, [centers], True)[0].cost


@dataclass(frozen=True)
class GapHistogram:
    """How many rows each width of bound would keep, as a small sample shows it."""

    speeds: tuple[float, ...]
    #: Rising widths, each with the share of all rows that it would keep.
    shares: list[tuple[float, float]]

    @classmethod
    def of(cls, space: Space, sample: Points, centers: Centers) -> Self:
        """Measure the gaps of a sample."""
        speeds = center_speeds(space, sample, centers)
        kernel = space.kernels.with_columns(space.workload(sample, [centers], distances=True))
        sql = space.render("gap_histogram", sample, kernel=kernel, speeds=speeds)
        buckets = space.engine.read(sql)
        total = sum(weight for _, weight in buckets)
        below = 0.0
        shares = []
        for bucket, weight in sorted(
            buckets + space.rule.uncompressed_weight(space, sample, centers)
        ):
            below += weight / total
            shares.append((math.exp(min(bucket + 1, 1000) / 4), below))
        return cls(speeds, shares)

    def keeping(self, share: float) -> float:
        """The width of the bound that keeps this share of all rows."""
        # The sample is too small to show rare rows, so scale down from where it shows enough.
        width, below = next(pair for pair in self.shares if pair[1] >= max(share, 0.01))
        return width * share / below


def center_speeds(space: Space, sample: Points, centers: Centers) -> tuple[float, ...]:
    """How fast each centre is expected to move beside that of the typical row, unless all alike.

    In skewed data the few rows of the tail have wide clusters, whose centres move many times as
    far as the crowded ones. One bound for all would keep most of the crowd.
    """
    tuning = space.tuning
    if not space.metric.euclidean or len(centers) == 1 or len(space.xs) < tuning.speed_dimensions:
        return ()
    weights = space.rule.update(space, sample, [centers], False)[0].weights
    gaps = [sorted(math.dist(a, b) for b in centers)[1] for a in centers]
    if not all(gaps) or not all(weights):
        return ()
    # The error of a mean is its cluster's width over the root of its rows.
    logs = [math.log(gap / weight**0.5) for gap, weight in zip(gaps, weights, strict=True)]
    if max(logs) - min(logs) < math.log(tuning.speed_ratio):
        return ()
    typical = fmean(logs, weights)
    return tuple(math.exp(min(max(log - typical, -2), 3)) for log in logs)
