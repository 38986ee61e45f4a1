"""k-means++: drawing new centres from the points, far from those there are."""

import math
from collections.abc import Callable, Sequence

from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.metric import Center, Centers
from kmeans_sql.fit.space import Space


def grow(
    space: Space,
    points: Points,
    batch: Sequence[Centers],
    counts: Sequence[int],
    chance: Chance,
    greed: float = 1,
) -> list[Centers]:
    """Give each fit up to its count of new centres, each from a different cluster.

    A cluster is chosen in proportion to its cost to the power `greed`, and a point in proportion
    to its share of that cost. For one centre and a greed of 1 that is exactly k-means++.
    """
    grown = []
    draws = _draw(space, points, batch, chance, True)
    for centers, drawn, count in zip(batch, draws, counts, strict=True):
        times = [(-math.log(1 - chance.random())) ** (1 / greed) for _ in centers]
        race = sorted((t / row[0], row[1]) for t, row in zip(times, drawn, strict=True) if row)
        grown.append((*centers, *(point for _, point in race[:count])))
    return grown


def seed(
    space: Space,
    points: Points,
    k: int,
    fits: int,
    chance: Chance,
    pace: Callable[[int], int] = lambda size: 1,
) -> list[Centers]:
    """Starts for several fits. A round adds `pace(centres so far)` centres to each."""
    origin: Centers = ((0.0,) * len(space.xs),)
    firsts = _draw(space, points, [origin] * fits, chance, False)
    batch: list[Centers] = [(drawn[0][1],) if drawn[0] else origin for drawn in firsts]
    while (size := max(map(len, batch))) < k:
        batch = grow(space, points, batch, [min(pace(size), k - size)] * fits, chance)
        if max(map(len, batch)) == size:
            break
    return [filled(centers, k) for centers in batch]


def filled(centers: Centers, k: int) -> Centers:
    """With too few points to choose from, repeat a centre: Lloyd moves it to the farthest row."""
    return centers + centers[:1] * (k - len(centers))


def _draw(
    space: Space, points: Points, batch: Sequence[Centers], chance: Chance, by_cost: bool
) -> list[list[tuple[float, Center] | None]]:
    found = space.by_cluster(
        "draw", points, batch, by_cost, ["h"], by_cost=by_cost, **chance.hash_arguments()
    )
    return [[(row[0], row[1:]) if row else None for row in rows] for rows in found]
