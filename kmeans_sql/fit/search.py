"""The automatic start: many k-means++ fits on the summary, each bettered by splits and merges.

Lloyd's iterations stop in a local optimum where two centres share a cluster and one spans two.
Adding centres where the cost is high, and then merging the cheapest pairs, escapes it. The idea
is that of Fritzke's breathing k-means.
"""

import math
from collections.abc import Sequence
from functools import partial
from operator import add

from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.lloyd import Fit, Stop, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.seeding import grow, seed
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.summary import MIN_ROWS, Summary
from kmeans_sql.fit.ward import rounded, shrink

#: The products of a point's coordinate and a centre's that one pass over the batch may cost.
EFFORT = 250_000
MAX_FITS = 32
MAX_ROUNDS = 40
#: When so many independent starts end at the best fit, there is nothing to escape from.
CONSENSUS = 8
#: Two centres move, and where clusters overlap a misplaced mean drags rows along with it.
AMPLIFICATION = 2.5
SPREAD = Stop(2, 1e-3, momentum=True)
SETTLE = Stop(15, 1e-3, momentum=True)


def search(
    space: Space, summary: Summary, k: int, restarts: int | None, chance: Chance
) -> tuple[Centers, float]:
    """A start for all rows, and how far its centres are expected to move there."""
    space.engine.progress("Looking for a start")
    small, middle, exact = summary.small, summary.middle, summary.exact
    ranked = explore(space, small, k, restarts, chance, thorough=small is exact)
    best = ranked[0]
    radius = _radius(space, best)
    if middle is small:
        return best.following, radius * math.sqrt(k / max(small.rows, 1)) * 2 * AMPLIFICATION
    rivals = _rivals(ranked, radius)
    if len(rivals) > 1:
        rivals = [_best_first(converge(space, middle, rivals, Stop(0, measure=True)))[0].following]
    # A sample misplaces a mean by the radius over the root of the cluster's rows.
    error = radius * math.sqrt(k / middle.rows)
    settle = Stop(60, precision=error / 6, momentum=True)
    (fit,) = converge(space, middle, rivals, settle, probe=small)
    # So the move from the summary to this sample also foretells the next one.
    seen = space.metric.movement(rivals[0], fit.following) * math.sqrt(small.rows / middle.rows)
    return fit.following, AMPLIFICATION * math.sqrt(error * max(seen, error))


def explore(
    space: Space, points: Points, k: int, restarts: int | None, chance: Chance, thorough: bool
) -> list[Fit]:
    """Good fits on a small relation, the best first."""
    work = max(points.rows, 1) * k * (len(space.xs) + 2)
    effort, patience = EFFORT, 4 if thorough else 2 if points.rows < 2 * MIN_ROWS else 3
    if space.engine.dialect.cheap_rows >= EFFORT and not thorough:
        # Where a statement costs more than its rows, try more fits in fewer rounds.
        effort, patience = 4 * EFFORT, 1
    count = restarts or (min(max(effort // work, 1), MAX_FITS) if k > 1 else 1)
    starts = seed(space, points, k, count, chance, pace=lambda size: max(1, size // 2))
    ranked = _best_first(converge(space, points, starts, SETTLE))
    depth, failures = min(max(k // 3, 1), 10), 0
    agreeing = sum(fit.cost <= ranked[0].cost * (1 + 1e-6) for fit in ranked)
    for _ in range(MAX_ROUNDS if k > 1 and agreeing < CONSENSUS else 0):
        best = ranked[0].cost
        if best <= 0 or failures >= patience:
            break
        parents = _different(ranked)[: max(1, count // 2)]
        batch = [parents[index % len(parents)].following for index in range(count)]
        ranked = _best_first(ranked + breathe(space, points, batch, depth, chance))[: 2 * count]
        if ranked[0].cost > best * (1 - (2e-4 if thorough else 2e-3)):
            depth, failures = max(1, depth * 2 // 3), failures + 1
    best = math.inf
    while thorough and k > 1 and count > 3 and 0 < ranked[0].cost < best * (1 - 1e-4):
        best = ranked[0].cost
        nudged = _nudges(space, ranked[0], count, chance)
        ranked = _best_first(ranked + converge(space, points, nudged, SETTLE))
    return ranked


def breathe(
    space: Space, points: Points, batch: Sequence[Centers], depth: int, chance: Chance
) -> list[Fit]:
    """Add `depth` centres to each fit where its cost is high, merge as many pairs, and settle."""
    spread = converge(space, points, grow(space, points, batch, depth, chance), SPREAD)
    shrunk = [shrink(fit.following, fit.weights, len(batch[0])) for fit in spread]
    return converge(space, points, [tuple(map(space.metric.project, c)) for c in shrunk], SETTLE)


def _radius(space: Space, fit: Fit) -> float:
    """The typical distance from a point to its centre."""
    return math.pow(max(fit.cost, 0) / sum(fit.weights), 0.5 if space.metric.squared else 1)


def _nudges(space: Space, fit: Fit, count: int, chance: Chance) -> list[Centers]:
    """Starts near a fit. Among few rows, optima a row or two apart differ enough to matter."""
    centers, starts = fit.following, []
    step = _radius(space, fit) / math.sqrt(len(space.xs))
    for index in range(count):
        size = (index + 1) / count
        if index % 2:
            moved = [[chance.gauss(x, size * step) for x in center] for center in centers]
        else:
            # Two neighbours move together along their line, which slides their border.
            a = chance.choice(centers)
            b = sorted(centers, key=partial(math.dist, a))[
                chance.choice((1, 1, 2)) if len(centers) > 2 else 1
            ]
            slide = [0.4 * size * (-1) ** (index // 2) * (y - x) for x, y in zip(a, b, strict=True)]
            moved = [list(map(add, c, slide) if c in (a, b) else c) for c in centers]
        starts.append(tuple(map(space.metric.project, moved)))
    return starts


def _best_first(fits: Sequence[Fit]) -> list[Fit]:
    return sorted(fits, key=lambda fit: rounded(fit.cost))


def _different(ranked: Sequence[Fit]) -> list[Fit]:
    return list({rounded(fit.cost): fit for fit in reversed(ranked)}.values())[::-1]


def _rivals(ranked: Sequence[Fit], radius: float) -> list[Centers]:
    """The best fit, and unlike ones that the summary is too small to tell from it."""
    rivals = [ranked[0].following]
    for fit in ranked[1:]:
        unlike = (
            any(min(math.dist(a, b) for b in rival) > radius / 2 for a in fit.following)
            for rival in rivals
        )
        if len(rivals) < 3 and fit.cost <= 1.02 * ranked[0].cost and all(unlike):
            rivals.append(fit.following)
    return rivals
