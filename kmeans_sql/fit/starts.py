"""Where a fit starts."""

from dataclasses import dataclass
from math import inf

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import to_point
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.classic import CLASSIC, Request
from kmeans_sql.fit.geometry import stand_in
from kmeans_sql.fit.lloyd import Stop, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.search import search
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.summary import Summary
from kmeans_sql.fit.ward import rounded
from kmeans_sql.options import Definition


@dataclass(frozen=True)
class Start:
    centers: Centers
    #: How far the centres are expected to move, if that is known.
    expected: float = inf


def choose_start(
    dataset: Dataset, space: Space, summary: Summary, definition: Definition, k: int, chance: Chance
) -> Start:
    """The start that the definition asks for."""
    if definition.centers:
        points = (to_point(dataset.features, center) for center in definition.centers)
        return Start(tuple(map(space.metric.project, points)))
    if definition.init == "auto":
        return Start(*search(stand_in(space), summary, k, definition.restarts, chance))
    request = Request(dataset, space, summary.small, k, definition.restarts or 1, chance)
    # With too few points to choose from, repeat a centre: Lloyd moves it to the farthest row.
    starts = [found + found[:1] * (k - len(found)) for found in CLASSIC[definition.init](request)]
    return Start(_best(space, summary, starts, Stop(definition.max_iter, definition.tol, True)))


def _best(space: Space, summary: Summary, starts: list[Centers], stop: Stop) -> Centers:
    """The start from which Lloyd ends at the least cost on the summary."""
    if len(starts) == 1:
        return starts[0]
    costs = [rounded(fit.cost) for fit in converge(space, summary.small, starts, stop)]
    return starts[costs.index(min(costs))]
