"""The one Lloyd loop: assign, update, and repeat until no row changes cluster."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from kmeans_sql.data.points import Points
from kmeans_sql.fit.fold import Folds, movement
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.space import Space, Tally

State = Literal["running", "converged", "tolerance", "limit", "cycle", "too few points"]


@dataclass(frozen=True)
class Stop:
    """When a fit ends, besides when no row moves."""

    max_updates: int
    #: Stop once the cost improves by less than this fraction.
    tolerance: float = 0.0
    #: Measure the cost even without a tolerance.
    measure: bool = False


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
    #: The last movement of the centres, and an estimate of all that is to come.
    step: float = 0.0
    forecast: float = math.inf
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
    folding = probe is not None and len(fits) == 1 and space.foldable
    folds = Folds(space, points, probe or points, measure)
    while running := [index for index, fit in enumerate(fits) if fit.state == "running"]:
        relation, hidden = points, 0.0
        if folding:
            relation, hidden = folds.cover(fits[0].following, fits[0].step, fits[0].forecast)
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


def _advance(
    space: Space, points: Points, folds: Folds, last: Fit, tally: Tally, stop: Stop
) -> Fit:
    centers, state = last.following, _stopped(last, tally, stop)
    empty = tally.centers.count(None)
    spare = space.farthest(points, centers, empty) if empty else []
    if len(spare) < empty:
        state = "too few points"
    following = tuple(
        center or (spare.pop(0) if spare else old)
        for center, old in zip(tally.centers, centers, strict=True)
    )
    step = movement(centers, following)
    if not empty and _settled(space, folds, last, tally, following):
        centers, state = following, "converged"
    elif state == "running" and following != centers and hash(following) in last.visited:
        state = "cycle"
    # Steps shrink by a steady ratio, so their sum is that of a geometric series.
    ratio = min(step / last.step, 0.95) if last.step else 0.8
    forecast, visited = step / (1 - ratio), last.visited | {hash(centers)}
    passes = last.passes + 1
    return Fit(
        centers, following, tally.weights, tally.cost, passes, state, step, forecast, visited
    )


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
    close = movement(centers, following) <= 1e-9 * size and all(
        math.isclose(a, b, rel_tol=1e-9) for a, b in zip(last.weights, tally.weights, strict=True)
    )
    return close and not space.moved(folds.covering(centers, following), centers, following)
