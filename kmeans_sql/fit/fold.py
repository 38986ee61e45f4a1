"""The fold: iterating on the few rows that can still change cluster.

A row's margin is its distance to the second nearest centre less that to the nearest. While the
two largest movements of the centres add up to less than the margin, the row stays where it is.
So the rows beyond a chosen margin collapse into one weighted row for each cluster, and Lloyd's
iterations on what is left are exactly those on all rows. Folds nest. The choice of margin decides
only the speed.
"""

import math
from dataclasses import dataclass

from kmeans_sql.data.points import Points
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.operand import operand
from kmeans_sql.fit.space import Space

#: The shares of its parent's rows that a fold aims to keep, at least and at most.
MIN_SHARE, MAX_SHARE = 0.02, 0.22


@dataclass(frozen=True)
class Fold:
    points: Points
    centers: Centers
    margin: float
    #: The cost that the collapsed rows lost, if cost is being measured.
    scatter: float


class Folds:
    """The nested folds of one fit. `probe` is a small sample that shows how the margins spread."""

    def __init__(self, space: Space, points: Points, probe: Points, measure: bool) -> None:
        self._space, self._points, self._probe, self._measure = space, points, probe, measure
        self._stack: list[Fold] = []
        self._shares: list[tuple[float, float]] = []
        self._futile = False
        #: The margin of the outermost fold that the centres have just outrun.
        self._outrun = 0.0

    def cover(self, centers: Centers, step: float, forecast: float) -> tuple[Points, float]:
        """The smallest relation that is exact for these centres, and the cost that it hides.

        `step` is the last movement of the centres, and `forecast` all that is still expected.
        """
        depth = len(self._valid(centers))
        self._outrun = self._stack[depth].margin if depth < len(self._stack) else 0.0
        self._unfold(depth)
        top = self._stack[-1].points if self._stack else self._points
        if margin := self._margin(top, centers, step, forecast):
            self._stack.append(self._fold(top, centers, margin))
            # Ties and far fewer distinct points than rows mislead the probe.
            self._futile = self._stack[-1].points.rows > top.rows / 2
        return self.covering(centers), sum(fold.scatter for fold in self._stack)

    def covering(self, *states: Centers) -> Points:
        """The smallest existing relation that is exact for all these sets of centres."""
        valid = min(map(self._valid, states), key=len)
        return valid[-1].points if valid else self._points

    def close(self) -> None:
        self._unfold(0)

    def _valid(self, centers: Centers) -> list[Fold]:
        for depth, fold in enumerate(self._stack):
            if self._space.metric.movement(fold.centers, centers) >= fold.margin:
                return self._stack[:depth]
        return self._stack

    def _unfold(self, depth: int) -> None:
        while len(self._stack) > depth:
            self._space.engine.drop_scratch(self._stack.pop().points.sql)
            self._futile = False

    def _margin(self, top: Points, centers: Centers, step: float, forecast: float) -> float:
        """The margin for one more fold, or 0 if it would not repay its cost."""
        cheap = self._space.engine.dialect.cheap_rows / max(top.rows, 1)
        if cheap >= 1 or self._futile or len(centers) == 1 or not math.isfinite(forecast):
            return 0
        share = top.rows / self._points.rows
        parts = (min(max(MIN_SHARE, cheap / 2), MAX_SHARE), MAX_SHARE)
        least, most = (self._keeping(centers, share * part) for part in parts)
        margin = min(max(2 * forecast, self._outrun, least), most)
        # Before the first pass there is no step to go by.
        return margin if margin > (2.5 * step or forecast / 2) else 0

    def _keeping(self, centers: Centers, share: float) -> float:
        """The margin under which this share of all rows is expected to lie."""
        if not self._shares:
            dialect, metric = self._space.engine.dialect, self._space.metric
            exact = operand(
                dialect, metric, [centers], self._probe.rows, apart=True, distances=True
            )
            sql = self._space.render("margins", self._probe, centers=exact, metric=metric)
            buckets = self._space.engine.query(sql)
            total, below = sum(weight for _, weight in buckets), 0.0
            buckets += self._space.rule.also_kept(self._space, self._probe, centers)
            for bucket, weight in sorted(buckets):
                below += weight / total
                self._shares.append((math.exp(min(bucket + 1, 1000) / 4), below))
        # The probe is too small to show rare rows, so scale down from where it shows enough.
        margin, below = next(pair for pair in self._shares if pair[1] >= max(share, 0.01))
        return margin * share / below

    def _fold(self, top: Points, centers: Centers, margin: float) -> Fold:
        folded = self._space.rule.fold(self._space, top, centers, margin)
        scatter = self._cost(top, centers) - self._cost(folded, centers) if self._measure else 0.0
        return Fold(folded, centers, margin, scatter)

    def _cost(self, points: Points, centers: Centers) -> float:
        return self._space.rule.update(self._space, points, [centers], True)[0].cost
