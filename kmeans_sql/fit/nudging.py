"""Starts near a fit. Among few rows, optima a row or two apart differ enough to matter."""

import math
from functools import partial
from operator import add

from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.lloyd import Fit
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.space import Space


def nudges(space: Space, fit: Fit, count: int, chance: Chance) -> list[Centers]:
    """From small nudges to large ones, which shake all centres and slide one border in turn."""
    centers, starts = fit.following, []
    step = space.metric.radius(fit.cost, fit.weights) / math.sqrt(len(space.xs))
    for index in range(count):
        size = (index + 1) / count
        if index % 2:
            moved = [[chance.gauss(x, size * step) for x in center] for center in centers]
        else:
            moved = _slide(centers, 0.4 * size * (-1) ** (index // 2), chance)
        starts.append(tuple(map(space.metric.project, moved)))
    return starts


def _slide(centers: Centers, share: float, chance: Chance) -> list[list[float]]:
    """Move two neighbours together along their line, by a share of their distance."""
    a = chance.choice(centers)
    neighbours = sorted(centers, key=partial(math.dist, a))
    b = neighbours[chance.choice((1, 1, 2)) if len(centers) > 2 else 1]
    shift = [share * (y - x) for x, y in zip(a, b, strict=True)]
    return [list(map(add, c, shift) if c in (a, b) else c) for c in centers]
