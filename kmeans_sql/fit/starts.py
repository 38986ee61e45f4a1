"""Where a fit starts."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from math import inf

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import to_point
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.classic import CLASSIC, Request
from kmeans_sql.fit.geometry import stand_in
from kmeans_sql.fit.lloyd import Stop, best_first, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.refine import refine
from kmeans_sql.fit.search import search
from kmeans_sql.fit.seeding import filled
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.summary import Summary
from kmeans_sql.options import Definition


@dataclass(frozen=True)
class Start:
    centers: Centers
    #: How far the centres are expected to move, if that is known.
    expected: float = inf


def choose_starts(
    dataset: Dataset,
    space: Space,
    summary: Summary,
    definition: Definition,
    ks: Sequence[int],
    chance: Chance,
) -> list[Start]:
    """For each k, the start that the definition asks for."""
    if definition.centers:
        points = (to_point(dataset.features, center) for center in definition.centers)
        return [Start(tuple(map(space.metric.project, points)))]
    small, restarts = summary.small, definition.restarts
    if definition.init == "auto":
        space = stand_in(space)
        found = search(space, small, ks, restarts, chance, thorough=small is summary.exact)
        return [Start(*refine(space, summary, ranked)) for ranked in found]
    requests = (Request(dataset, space, small, k, restarts or 1, copy(chance)) for k in ks)
    return [Start(_classic(request, definition)) for request in requests]


def _classic(request: Request, definition: Definition) -> Centers:
    """Of the starts on offer, the one from which Lloyd ends at the least cost on the summary."""
    starts = [filled(centers, request.k) for centers in CLASSIC[definition.init](request)]
    if len(starts) == 1:
        return starts[0]
    stop = Stop(definition.max_iter, definition.tol, measure=True)
    fits = converge(request.space, request.points, starts, stop)
    return starts[fits.index(best_first(fits)[0])]
