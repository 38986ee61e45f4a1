"""Lloyd's algorithm: assign, update, and repeat until no row changes cluster.

One statement does both steps of a pass: `update` groups the rows of `assign`.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from kmeans_sql.backends.kernel import Centers
from kmeans_sql.cluster.metric import rounded
from kmeans_sql.cluster.pruning import Pruner
from kmeans_sql.cluster.space import ClusterStatistics, Space
from kmeans_sql.data.points import Points

State = Literal["running", "converged", "tolerance", "limit", "cycle", "too few points"]


@dataclass(frozen=True)
class Stop:
    """When a fit ends, besides when no row moves."""

    max_updates: int
    #: Stop once the cost improves by less than this fraction.
    tolerance: float = 0.0
    #: Measure the cost even without a tolerance.
    measure: bool = False
    #: Count the weight that changes cluster in each pass.
    count_moves: bool = False
    #: Also stop once the centres move less than this.
    precision: float = 0.0
    #: Carry centres on past their next place while they keep their direction. The fit still ends
    #: at a fixed point, in fewer passes, but not always at that of plain iterations.
    momentum: bool = False


@dataclass(frozen=True)
class Fit:
    """The state after an assignment pass. `weights` and `cost` are those at `centers`."""

    centers: Centers
    #: The centres for the next pass.
    next_centers: Centers
    weights: tuple[float, ...] = ()
    cost: float = math.inf
    passes: int = 0
    state: State = "running"
    #: How far the update moved the centres, and an estimate of all that is to come.
    step: float = 0.0
    forecast: float = math.inf
    #: The last update before momentum, and for how many passes the direction has held.
    updated: Centers = ()
    streak: int = 0
    #: The weight that changed cluster in this pass, if that was counted.
    moved: float = 0.0
    visited: frozenset[int] = field(default=frozenset(), repr=False)


def iterate(
    space: Space,
    points: Points,
    starts: Sequence[Centers],
    stop: Stop,
    sample: Points | None = None,
    expected: float = math.inf,
) -> Iterator[list[Fit]]:
    """Advance a batch of fits together, and yield all of them after each pass.

    A lone fit is pruned if there is a small `sample` of the points. `expected` is how
    far its centres are thought to be from where they will end.
    """
    measure = stop.measure or stop.tolerance > 0
    fits = [Fit(start, start, forecast=expected) for start in starts]
    pruning = (
        sample is not None and len(fits) == 1 and space.rule.can_compress(space.metric, measure)
    )
    pruner = Pruner(space, points, sample or points, measure)
    while running := [index for index, fit in enumerate(fits) if fit.state == "running"]:
        relation = points
        hidden = 0.0
        if pruning:
            (fit,) = fits
            relation, hidden = pruner.prune(fit.centers, fit.next_centers, fit.forecast)
        batch = [fits[index].next_centers for index in running]
        # Assign each point to its nearest centre, and find each cluster's next centre.
        all_stats = space.rule.update(space, relation, batch, measure)
        for index, stats in zip(running, all_stats, strict=True):
            stats = replace(stats, cost=stats.cost + hidden)
            fits[index] = _advance(space, points, pruner, fits[index], stats, stop)
        yield list(fits)
    pruner.close()


def converge(
    space: Space,
    points: Points,
    starts: Sequence[Centers],
    stop: Stop,
    sample: Points | None = None,
) -> list[Fit]:
    """The fits once they have all ended."""
    return deque(iterate(space, points, starts, stop, sample), maxlen=1).pop()


def best_first(fits: Sequence[Fit]) -> list[Fit]:
    """Sort fits by their cost."""
    return sorted(fits, key=lambda fit: rounded(fit.cost))


def _advance(
    space: Space, points: Points, pruner: Pruner, last: Fit, stats: ClusterStatistics, stop: Stop
) -> Fit:
    """The state after a pass: refill any empty cluster, and decide whether the fit has ended."""
    centers = last.next_centers
    state = _stopped(last, stats, stop)
    empty = stats.centers.count(None)
    spare = space.farthest(points, centers, empty) if empty else []
    if len(spare) < empty:
        state = "too few points"
    next_centers = updated = tuple(
        center or (spare.pop(0) if spare else old)
        for center, old in zip(stats.centers, centers, strict=True)
    )
    step = space.metric.movement(centers, updated)
    # Steps shrink by a steady ratio, so their sum is that of a geometric series.
    forecast = step / (1 - (min(max(step / last.step, 0.5), 0.95) if last.step else 0.8))
    pushing = stop.momentum and last.passes < space.tuning.momentum_passes
    streak = 0
    if not empty and _settled(space, pruner, last, stats, updated):
        centers = updated
        state = "converged"
    elif state == "running" and step < stop.precision and not empty:
        state = "tolerance"
    elif state == "running" and pushing and not empty:
        next_centers, streak = _with_momentum(space, last, updated)
    elif state == "running" and updated != centers and hash(updated) in last.visited:
        state = "cycle"
    moved = 0.0
    if stop.count_moves and last.passes:
        states = last.centers, last.next_centers
        moved = space.moved(pruner.exact_for(*states), *states)
    return Fit(
        centers,
        next_centers,
        stats.weights,
        stats.cost,
        last.passes + 1,
        state,
        step,
        forecast,
        updated,
        streak,
        moved,
        frozenset() if pushing else last.visited | {hash(centers)},
    )


def _with_momentum(space: Space, last: Fit, updated: Centers) -> tuple[Centers, int]:
    """Carry the centres on by Nesterov's momentum, which starts afresh whenever it overshoots."""
    if not last.updated:
        return updated, 0
    triples = [
        list(zip(*c, strict=True))
        for c in zip(updated, last.updated, last.next_centers, strict=True)
    ]
    along = sum((new - old) * (new - at) for center in triples for new, old, at in center)
    if along <= 0:
        return updated, 0
    push = (last.streak + 1) / (last.streak + 3)
    carried = ([new + push * (new - old) for new, old, _ in center] for center in triples)
    return tuple(map(space.metric.project, carried)), last.streak + 1


def _stopped(last: Fit, stats: ClusterStatistics, stop: Stop) -> State:
    if last.passes >= stop.max_updates:
        return "limit"
    if (
        stop.tolerance
        and all(stats.weights)
        and 0 <= last.cost - stats.cost < stop.tolerance * last.cost
    ):
        return "tolerance"
    return "running"


def _settled(
    space: Space, pruner: Pruner, last: Fit, stats: ClusterStatistics, next_centers: Centers
) -> bool:
    """Whether no row moved in this pass.

    The same rows can give sums that differ in their last bits, so when the centres are merely
    close, the rows themselves are asked.
    """
    centers = last.next_centers
    if not last.passes:
        return False
    if next_centers == centers:
        return True
    size = max(math.hypot(*center) for center in centers)
    close = space.metric.movement(centers, next_centers) <= 1e-9 * size and all(
        math.isclose(a, b, rel_tol=1e-9) for a, b in zip(last.weights, stats.weights, strict=True)
    )
    return close and not space.moved(pruner.exact_for(centers, next_centers), centers, next_centers)
