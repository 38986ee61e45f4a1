"""The one Lloyd loop: assign, update, and repeat until no row changes cluster."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from kmeans_sql.data.points import Points
from kmeans_sql.fit.fold import Folds
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.space import Space, Tally
from kmeans_sql.fit.ward import rounded

State = Literal["running", "converged", "tolerance", "limit", "cycle", "too few points"]
#: Only plain iterations are sure to end, so momentum does not last for ever.
MAX_MOMENTUM_PASSES = 300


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
    following: Centers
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
    probe: Points | None = None,
    expected: float = math.inf,
) -> Iterator[list[Fit]]:
    """Advance a batch of fits together, and yield all of them after each pass.

    A lone fit is folded if there is a `probe`, a small sample of the points. `expected` is how
    far its centres are thought to be from where they will end.
    """
    measure = stop.measure or stop.tolerance > 0
    fits = [Fit(start, start, forecast=expected) for start in starts]
    folding = probe is not None and len(fits) == 1 and space.rule.folds(space.metric, measure)
    folds = Folds(space, points, probe or points, measure)
    while running := [index for index, fit in enumerate(fits) if fit.state == "running"]:
        relation, hidden = points, 0.0
        if folding:
            (fit,) = fits
            relation, hidden = folds.cover(fit.centers, fit.following, fit.forecast)
        batch = [fits[index].following for index in running]
        tallies = space.rule.update(space, relation, batch, measure)
        for index, tally in zip(running, tallies, strict=True):
            tally = replace(tally, cost=tally.cost + hidden)
            fits[index] = _advance(space, points, folds, fits[index], tally, stop)
        yield list(fits)
    folds.close()


def converge(
    space: Space,
    points: Points,
    starts: Sequence[Centers],
    stop: Stop,
    probe: Points | None = None,
) -> list[Fit]:
    """The fits once they have all ended."""
    return deque(iterate(space, points, starts, stop, probe), maxlen=1).pop()


def best_first(fits: Sequence[Fit]) -> list[Fit]:
    return sorted(fits, key=lambda fit: rounded(fit.cost))


def _advance(
    space: Space, points: Points, folds: Folds, last: Fit, tally: Tally, stop: Stop
) -> Fit:
    centers, state = last.following, _stopped(last, tally, stop)
    empty = tally.centers.count(None)
    spare = space.farthest(points, centers, empty) if empty else []
    if len(spare) < empty:
        state = "too few points"
    following = updated = tuple(
        center or (spare.pop(0) if spare else old)
        for center, old in zip(tally.centers, centers, strict=True)
    )
    step = space.metric.movement(centers, updated)
    # Steps shrink by a steady ratio, so their sum is that of a geometric series.
    forecast = step / (1 - (min(max(step / last.step, 0.5), 0.95) if last.step else 0.8))
    pushing, streak = stop.momentum and last.passes < MAX_MOMENTUM_PASSES, 0
    if not empty and _settled(space, folds, last, tally, updated):
        centers, state = updated, "converged"
    elif state == "running" and step < stop.precision and not empty:
        state = "tolerance"
    elif state == "running" and pushing and not empty:
        following, streak = _carry_on(space, last, updated)
    elif state == "running" and updated != centers and hash(updated) in last.visited:
        state = "cycle"
    moved, states = 0.0, (last.centers, last.following)
    if stop.count_moves and last.passes:
        moved = space.moved(folds.covering(*states), *states)
    return Fit(
        centers,
        following,
        tally.weights,
        tally.cost,
        last.passes + 1,
        state,
        step,
        forecast,
        updated,
        streak,
        moved,
        frozenset() if pushing else last.visited | {hash(centers)},
    )


def _carry_on(space: Space, last: Fit, updated: Centers) -> tuple[Centers, int]:
    """Nesterov's momentum, which starts afresh whenever it has overshot."""
    if not last.updated:
        return updated, 0
    triples = [
        list(zip(*c, strict=True)) for c in zip(updated, last.updated, last.following, strict=True)
    ]
    along = sum((new - old) * (new - at) for center in triples for new, old, at in center)
    if along <= 0:
        return updated, 0
    push = (last.streak + 1) / (last.streak + 3)
    carried = ([new + push * (new - old) for new, old, _ in center] for center in triples)
    return tuple(map(space.metric.project, carried)), last.streak + 1


def _stopped(last: Fit, tally: Tally, stop: Stop) -> State:
    if last.passes >= stop.max_updates:
        return "limit"
    if (
        stop.tolerance
        and all(tally.weights)
        and 0 <= last.cost - tally.cost < stop.tolerance * last.cost
    ):
        return "tolerance"
    return "running"


def _settled(space: Space, folds: Folds, last: Fit, tally: Tally, following: Centers) -> bool:
    """Whether no row moved in this pass.

    The same rows can give sums that differ in their last bits, so when the centres are merely
    close, the rows themselves are asked.
    """
    centers = last.following
    if not last.passes:
        return False
    if following == centers:
        return True
    size = max(math.hypot(*center) for center in centers)
    close = space.metric.movement(centers, following) <= 1e-9 * size and all(
        math.isclose(a, b, rel_tol=1e-9) for a, b in zip(last.weights, tally.weights, strict=True)
    )
    return close and not space.moved(folds.covering(centers, following), centers, following)
