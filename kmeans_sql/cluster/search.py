"""The automatic start: many k-means++ fits on the coreset, each bettered by splits and merges.

Lloyd's iterations stop in a local optimum where two centres share a cluster and one spans two.
Adding centres where the cost is high, and then merging the cheapest pairs, escapes it. The idea
is that of Fritzke's breathing k-means. The searches for several values of k share their passes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import add
from typing import Self

from kmeans_sql.backends.kernel import Centers
from kmeans_sql.cluster.coreset import Coresets
from kmeans_sql.cluster.init import grow, seed
from kmeans_sql.cluster.lloyd import Fit, Stop, best_first, converge
from kmeans_sql.cluster.metric import rounded
from kmeans_sql.cluster.pruning import center_speeds
from kmeans_sql.cluster.space import Space
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.cluster.ward import shrink
from kmeans_sql.data.points import Points, Rng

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
    def of(cls, fits: Sequence[Fit], patience: int, tuning: Tuning) -> "Population":
        """Rank the fits of independent starts, and see how far they agree."""
        ranked = best_first(fits)
        k = len(fits[0].centers)
        agreeing = sum(fit.cost <= ranked[0].cost * (1 + 1e-6) for fit in ranked)
        if k == 1 or agreeing >= tuning.consensus:
            patience = 0
        return cls(ranked, len(fits), min(max(k // 3, 1), 10), patience)

    @property
    def improvable(self) -> bool:
        """Whether any other fit could have a lower cost."""
        return self.ranked[0].cost > 0 and len(self.ranked[0].centers) > 1

    def parents(self) -> list[Centers]:
        """`count` starts: the better half of the different fits, each as often as needed."""
        different = {rounded(fit.cost): fit for fit in reversed(self.ranked)}
        best = list(different.values())[::-1][: max(1, self.count // 2)]
        return [best[index % len(best)].next_centers for index in range(self.count)]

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
    rng: Rng,
    thorough: bool,
) -> list[list[Fit]]:
    """Good fits of each k on a small relation, the best first. Be `thorough` if it is all rows."""
    space.engine.progress("Looking for a start")
    budget = Budget.of(space, points, ks, thorough)
    counts = [restarts or budget.fits(space, points, k) for k in ks]
    seeds = seed(space, points, max(ks), max(counts), rng, per_round=lambda size: max(1, size // 2))
    starts = [centers[:k] for k, count in zip(ks, counts, strict=True) for centers in seeds[:count]]
    fits = iter(converge(space, points, starts, SETTLE))
    populations = [
        Population.of(list(islice(fits, count)), budget.patience, space.tuning) for count in counts
    ]
    _escape(space, points, populations, rng, budget.gain)
    if thorough:
        _polish(space, points, populations, rng)
    return [population.ranked for population in populations]


def breathe(
    space: Space, points: Points, batch: Sequence[Centers], depths: Sequence[int], rng: Rng
) -> list[Fit]:
    """Add centres to each fit where its cost is high, merge as many pairs, and settle."""
    spread = converge(
        space, points, grow(space, points, batch, depths, rng, space.tuning.greed), SPREAD
    )
    shrunk = [
        tuple(map(space.metric.project, shrink(fit.next_centers, fit.weights, len(centers))))
        for fit, centers in zip(spread, batch, strict=True)
    ]
    return converge(space, points, shrunk, SETTLE)


def _escape(
    space: Space, points: Points, populations: Sequence[Population], rng: Rng, gain: float
) -> None:
    for _ in range(space.tuning.max_rounds):
        if not (populations := [p for p in populations if p.patience and p.improvable]):
            break
        batch = [centers for p in populations for centers in p.parents()]
        depths = [p.depth for p in populations for _ in range(p.count)]
        fits = iter(breathe(space, points, batch, depths, rng))
        for p in populations:
            if not p.admit(list(islice(fits, p.count)), gain):
                p.depth = max(1, p.depth * 2 // 3)
                p.patience -= 1


def _polish(space: Space, points: Points, populations: Sequence[Population], rng: Rng) -> None:
    while populations := [p for p in populations if p.count > 3 and p.improvable]:
        batch = [c for p in populations for c in perturbations(space, p.ranked[0], p.count, rng)]
        fits = iter(converge(space, points, batch, SETTLE))
        populations = [p for p in populations if p.admit(list(islice(fits, p.count)), 1e-4)]


@dataclass(frozen=True)
class Budget:
    """How much work the search may do."""

    #: The products of a point's coordinate and a centre's that a pass over one k's fits may cost.
    products: int
    max_fits: int
    #: The search ends after so many rounds that lower the cost by less than the fraction `gain`.
    patience: int = 2
    gain: float = 2e-3

    @classmethod
    def of(cls, space: Space, points: Points, ks: Sequence[int], thorough: bool) -> Self:
        """The budget for these points and ks. `thorough` is for points that are all rows."""
        alone = len(ks) == 1
        products = space.tuning.pass_products
        most = space.tuning.max_fits
        if thorough:
            return cls(products, most if alone else min(most, 12), patience=4, gain=2e-4)
        if space.engine.dialect.slow_statements:
            return cls(4 * products if alone else products, most, patience=1)
        # A large table has a larger coreset, and affords as many fits on it.
        return cls(points.rows * (110 if alone else 25), most, patience=3 if max(ks) > 20 else 2)

    def fits(self, space: Space, points: Points, k: int) -> int:
        """How many fits of k clusters a pass advances."""
        work = max(points.rows, 1) * k * (len(space.xs) + 2)
        return min(max(self.products // work, 1), self.max_fits) if k > 1 else 1


def perturbations(space: Space, fit: Fit, count: int, rng: Rng) -> list[Centers]:
    """Starts near a fit, from small changes to large, which shake centres or slide a border."""
    centers = fit.next_centers
    starts = []
    step = space.metric.radius(fit.cost, fit.weights) / math.sqrt(len(space.xs))
    for index in range(count):
        size = (index + 1) / count
        if index % 2:
            moved = [[rng.gauss(x, size * step) for x in center] for center in centers]
        else:
            moved = _slide(centers, 0.4 * size * (-1) ** (index // 2), rng)
        starts.append(tuple(map(space.metric.project, moved)))
    return starts


def _slide(centers: Centers, share: float, rng: Rng) -> list[list[float]]:
    """Move two neighbours together along their line, by a share of their distance."""
    a = rng.choice(centers)
    neighbours = sorted(centers, key=partial(math.dist, a))
    b = neighbours[rng.choice((1, 1, 2)) if len(centers) > 2 else 1]
    shift = [share * (y - x) for x, y in zip(a, b, strict=True)]
    return [list(map(add, c, shift) if c in (a, b) else c) for c in centers]


def refine(space: Space, coresets: Coresets, ranked: Sequence[Fit]) -> tuple[Centers, float]:
    """Pick the start on larger coresets, with how far it is expected to move on all rows."""
    radius = space.metric.radius(ranked[0].cost, ranked[0].weights)
    k = len(ranked[0].centers)
    small = coresets.small
    medium = coresets.medium
    centers = ranked[0].next_centers
    # A sample misplaces a mean by the radius over the root of the cluster's rows.
    expected = 2 * space.tuning.amplification * radius * math.sqrt(k / max(small.rows, 1))
    if medium is small:
        return centers, expected
    if len(rivals := _rivals(ranked, radius)) > 1:
        centers = best_first(converge(space, medium, rivals, Stop(0, measure=True)))[0].next_centers
    error = radius * math.sqrt(k / medium.rows)
    stop = Stop(60, precision=error / 6, momentum=True)
    (fit,) = converge(space, medium, [centers], stop, sample=small)
    # So the move from the coreset to this sample also foretells the next one.
    moved = space.metric.movement(centers, fit.next_centers, center_speeds(space, small, centers))
    seen = moved * math.sqrt(small.rows / medium.rows)
    return fit.next_centers, space.tuning.amplification * math.sqrt(error * max(seen, error))


def _rivals(ranked: Sequence[Fit], radius: float) -> list[Centers]:
    """The best fit, and unlike ones that the coreset is too small to tell from it."""
    rivals = [ranked[0].next_centers]
    for fit in ranked[1:]:
        unlike = (
            any(min(math.dist(a, b) for b in rival) > radius / 2 for a in fit.next_centers)
            for rival in rivals
        )
        if len(rivals) < 3 and fit.cost <= 1.02 * ranked[0].cost and all(unlike):
            rivals.append(fit.next_centers)
    return rivals
