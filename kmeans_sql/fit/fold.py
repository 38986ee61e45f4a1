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
from kmeans_sql.fit.margin import Margin
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.outlook import Outlook
from kmeans_sql.fit.space import Space

#: The shares of its parent's rows that a fold aims to keep, at least and at most.
MIN_SHARE, MAX_SHARE = 0.02, 0.22


@dataclass(frozen=True)
class Fold:
    points: Points
    centers: Centers
    margin: Margin
    #: The cost that the collapsed rows lost, if cost is being measured.
    scatter: float


class Folds:
    """The nested folds of one fit. `probe` is a small sample that shows how the margins spread."""

    def __init__(self, space: Space, points: Points, probe: Points, measure: bool) -> None:
        self._space, self._points, self._probe, self._measure = space, points, probe, measure
        self._stack: list[Fold] = []
        self._outlook: Outlook | None = None
        self._futile = False
        #: The margin of the outermost fold that the centres have just outrun.
        self._outrun = 0.0

    def cover(self, before: Centers, centers: Centers, forecast: float) -> tuple[Points, float]:
        """The smallest relation that is exact for these centres, and the cost that it hides.

        The centres were last at `before`, and `forecast` is all the movement still expected.
        """
        depth = len(self._valid(centers))
        self._outrun = self._stack[depth].margin.width if depth < len(self._stack) else 0.0
        self._unfold(depth)
        top = self._stack[-1].points if self._stack else self._points
        if margin := self._margin(top, before, centers, forecast):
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
            if not fold.margin.holds(self._space.metric, fold.centers, centers):
                return self._stack[:depth]
        return self._stack

    def _unfold(self, depth: int) -> None:
        while len(self._stack) > depth:
            self._space.engine.drop_scratch(self._stack.pop().points.sql)
            self._futile = False

    def _margin(
        self, top: Points, before: Centers, centers: Centers, forecast: float
    ) -> Margin | None:
        """The margin for one more fold, if that would repay its cost."""
        cheap = self._space.engine.dialect.cheap_rows / max(top.rows, 1)
        if cheap >= 1 or self._futile or len(centers) == 1 or not math.isfinite(forecast):
            return None
        outlook = self._outlook = self._outlook or Outlook.on(self._space, self._probe, centers)
        share = top.rows / self._points.rows
        least = outlook.keeping(share * min(max(MIN_SHARE, cheap / 2), MAX_SHARE))
        step = self._space.metric.movement(before, centers, outlook.paces)
        if step:
            forecast = step * max(forecast / self._space.metric.movement(before, centers), 2)
        width = min(max(2 * forecast, self._outrun, least), outlook.keeping(share * MAX_SHARE))
        # Before the first pass there is no step to go by.
        return Margin(width, outlook.paces) if width > (2.5 * step or forecast / 2) else None

    def _fold(self, top: Points, centers: Centers, margin: Margin) -> Fold:
        folded = self._space.rule.fold(self._space, top, centers, margin)
        scatter = self._cost(top, centers) - self._cost(folded, centers) if self._measure else 0.0
        return Fold(folded, centers, margin, scatter)

    def _cost(self, points: Points, centers: Centers) -> float:
        return self._space.rule.update(self._space, points, [centers], True)[0].cost
