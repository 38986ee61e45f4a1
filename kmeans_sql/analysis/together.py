"""Fits of different k in one statement, which on a sample costs less than a search for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kmeans_sql.data.points import Points
from kmeans_sql.engines.base import Row
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.hierarchy import hierarchies
from kmeans_sql.fit.lloyd import Fit, Stop, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.operand import stacks
from kmeans_sql.fit.seeding import grow
from kmeans_sql.fit.space import MAX_BATCH_COLUMNS, Space
from kmeans_sql.fit.ward import rounded, shrink

#: Fits share a statement if their k rounds up to the same multiple of this.
PADDING = 6
#: Each round adds so many centres to every fit, and merges as many pairs.
DEPTHS = (2, 1)
SPREAD = Stop(1, measure=True)
SETTLE = Stop(10, 2e-3, momentum=True)


@dataclass(frozen=True)
class Together(Space):
    """A space in which a batch needs few statements, however many values of k it has."""

    def by_cluster(
        self, template: str, points: Points, batch: Sequence[Centers], *how: Any, **context: Any
    ) -> list[list[Row | None]]:
        found = super().by_cluster(template, points, self.padded(batch), *how, **context)
        return [rows[: len(centers)] for rows, centers in zip(found, batch, strict=True)]

    def padded(self, batch: Sequence[Centers]) -> Sequence[Centers]:
        """A repeated centre gets no points, since a tie goes to the first."""
        if stacks(self.engine.dialect, self.metric):
            return batch
        widest = MAX_BATCH_COLUMNS // (len(self.xs) + 1)
        return [c + c[:1] * min(-len(c) % PADDING, max(widest - len(c), 0)) for c in batch]

    def moved(self, points: Points, earlier: Centers, later: Centers) -> float:
        """Centres that agree to nine digits are settled enough for a comparison."""
        return 0


def search_together(
    space: Together, points: Points, ks: Sequence[int], chance: Chance
) -> list[Centers]:
    """A start for each k: a cut of Ward's hierarchy, bettered by splits and merges."""
    (tree,) = hierarchies(space, points, max(ks), chance)
    cuts = [tuple(map(space.metric.project, tree.cut(k))) for k in ks]
    # With too few leaves, repeat a centre: Lloyd moves it to the farthest point.
    starts = [cut + cut[:1] * (k - len(cut)) for cut, k in zip(cuts, ks, strict=True)]
    best = converge(space, points, starts, SETTLE)
    for depth in DEPTHS:
        grown = grow(space, points, [fit.following for fit in best], depth, chance)
        shrunk = [
            tuple(map(space.metric.project, shrink(fit.following, fit.weights, k)))
            for fit, k in zip(converge(space, points, grown, SPREAD), ks, strict=True)
        ]
        best = list(map(_better, best, converge(space, points, shrunk, SETTLE)))
    return [fit.following for fit in best]


def _better(old: Fit, new: Fit) -> Fit:
    same_k = len(new.centers) == len(old.centers)
    return new if same_k and rounded(new.cost) < rounded(old.cost) else old
