"""The automatic start: many k-means++ fits on the summary, each bettered by splits and merges.

Lloyd's iterations stop in a local optimum where two centres share a cluster and one spans two.
Adding centres where the cost is high, and then merging the cheapest pairs, escapes it. The idea
is that of Fritzke's breathing k-means. The searches for several values of k share their passes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.effort import Effort
from kmeans_sql.fit.lloyd import Fit, Stop, best_first, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.nudging import nudges
from kmeans_sql.fit.seeding import grow, seed
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.ward import rounded, shrink

MAX_ROUNDS = 40
#: When so many independent starts end at the best fit, there is nothing to escape from.
CONSENSUS = 8
#: Among many clusters, the one that spans two costs only a few times as much as each of the rest.
GREED = 3
SPREAD = Stop(2, 1e-3, momentum=True)
SETTLE = Stop(15, 1e-3, momentum=True)


@dataclass
class Population:
    """The fits of one k, the best first."""

    ranked: list[Fit]
    #: How many fits a round tries, and how many centres it adds to each.
    count: int
    depth: int
    #: The rounds without a gain that are left.
    patience: int

    @classmethod
    def of(cls, fits: Sequence[Fit], patience: int) -> "Population":
        ranked, k = best_first(fits), len(fits[0].centers)
        agreeing = sum(fit.cost <= ranked[0].cost * (1 + 1e-6) for fit in ranked)
        patience *= k > 1 and agreeing < CONSENSUS
        return cls(ranked, len(fits), min(max(k // 3, 1), 10), patience)

    @property
    def improvable(self) -> bool:
        return self.ranked[0].cost > 0 and len(self.ranked[0].centers) > 1

    def parents(self) -> list[Centers]:
        """`count` starts: the better half of the different fits, each as often as needed."""
        different = {rounded(fit.cost): fit for fit in reversed(self.ranked)}
        best = list(different.values())[::-1][: max(1, self.count // 2)]
        return [best[index % len(best)].following for index in range(self.count)]

    def admit(self, fits: Sequence[Fit], gain: float) -> bool:
        """Whether the best cost fell by that fraction."""
        best = self.ranked[0].cost
        self.ranked = best_first([*self.ranked, *fits])[: 2 * self.count]
        return self.ranked[0].cost <= best * (1 - gain)


def search(
    space: Space,
    points: Points,
    ks: Sequence[int],
    restarts: int | None,
    chance: Chance,
    thorough: bool,
) -> list[list[Fit]]:
    """Good fits of each k on a small relation, the best first. Be `thorough` if it is all rows."""
    space.engine.progress("Looking for a start")
    effort = Effort.of(space, points, ks, thorough)
    counts = [restarts or effort.fits(space, points, k) for k in ks]
    seeds = seed(space, points, max(ks), max(counts), chance, pace=lambda size: max(1, size // 2))
    starts = [centers[:k] for k, count in zip(ks, counts, strict=True) for centers in seeds[:count]]
    fits = iter(converge(space, points, starts, SETTLE))
    populations = [Population.of(list(islice(fits, count)), effort.patience) for count in counts]
    _escape(space, points, populations, chance, effort.gain)
    if thorough:
        _polish(space, points, populations, chance)
    return [population.ranked for population in populations]


def breathe(
    space: Space, points: Points, batch: Sequence[Centers], depths: Sequence[int], chance: Chance
) -> list[Fit]:
    """Add centres to each fit where its cost is high, merge as many pairs, and settle."""
    spread = converge(space, points, grow(space, points, batch, depths, chance, GREED), SPREAD)
    shrunk = [
        tuple(map(space.metric.project, shrink(fit.following, fit.weights, len(centers))))
        for fit, centers in zip(spread, batch, strict=True)
    ]
    return converge(space, points, shrunk, SETTLE)


def _escape(
    space: Space, points: Points, populations: Sequence[Population], chance: Chance, gain: float
) -> None:
    for _ in range(MAX_ROUNDS):
        if not (populations := [p for p in populations if p.patience and p.improvable]):
            break
        batch = [centers for p in populations for centers in p.parents()]
        depths = [p.depth for p in populations for _ in range(p.count)]
        fits = iter(breathe(space, points, batch, depths, chance))
        for p in populations:
            if not p.admit(list(islice(fits, p.count)), gain):
                p.depth, p.patience = max(1, p.depth * 2 // 3), p.patience - 1


def _polish(
    space: Space, points: Points, populations: Sequence[Population], chance: Chance
) -> None:
    while populations := [p for p in populations if p.count > 3 and p.improvable]:
        batch = [c for p in populations for c in nudges(space, p.ranked[0], p.count, chance)]
        fits = iter(converge(space, points, batch, SETTLE))
        populations = [p for p in populations if p.admit(list(islice(fits, p.count)), 1e-4)]
