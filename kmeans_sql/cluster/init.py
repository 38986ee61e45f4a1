"""The textbook starts: k-means++, random rows and the first rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.space import Space
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.points import Points, Rng
from kmeans_sql.names import numbered


def grow(
    space: Space,
    points: Points,
    batch: Sequence[Centers],
    counts: Sequence[int],
    rng: Rng,
    greed: float = 1,
) -> list[Centers]:
    """Give each fit up to its count of new centres, each from a different cluster.

    A cluster is chosen in proportion to its cost to the power `greed`, and a point in proportion
    to its share of that cost. For one centre and a greed of 1 that is exactly k-means++.
    """
    grown = []
    draws = _draw(space, points, batch, rng, True)
    for centers, drawn, count in zip(batch, draws, counts, strict=True):
        times = [(-math.log(1 - rng.random())) ** (1 / greed) for _ in centers]
        race = sorted((t / row[0], row[1]) for t, row in zip(times, drawn, strict=True) if row)
        grown.append((*centers, *(point for _, point in race[:count])))
    return grown


def seed(
    space: Space,
    points: Points,
    k: int,
    fits: int,
    rng: Rng,
    per_round: Callable[[int], int] = lambda size: 1,
) -> list[Centers]:
    """Starts for several fits. A round adds `per_round(centres so far)` centres to each."""
    origin: Centers = ((0.0,) * len(space.xs),)
    firsts = _draw(space, points, [origin] * fits, rng, False)
    batch: list[Centers] = [(drawn[0][1],) if drawn[0] else origin for drawn in firsts]
    while (size := max(map(len, batch))) < k:
        batch = grow(space, points, batch, [min(per_round(size), k - size)] * fits, rng)
        if max(map(len, batch)) == size:
            break
    return [filled(centers, k) for centers in batch]


def filled(centers: Centers, k: int) -> Centers:
    """Repeat a centre until there are k. Lloyd moves each copy to the farthest row."""
    return centers + centers[:1] * (k - len(centers))


def _draw(
    space: Space, points: Points, batch: Sequence[Centers], rng: Rng, by_cost: bool
) -> list[list[tuple[float, Center] | None]]:
    found = space.by_cluster(
        "init/draw", points, batch, by_cost, ["h"], by_cost=by_cost, **rng.hash_arguments()
    )
    return [[(row[0], row[1:]) if row else None for row in rows] for rows in found]


@dataclass(frozen=True)
class Request:
    """What a method of initialisation is asked for: `count` starts of k centres."""

    dataset: Dataset
    space: Space
    #: The coreset, whose points are distinct and weighted.
    points: Points
    k: int
    count: int
    rng: Rng


def first(request: Request) -> list[Centers]:
    """The first k distinct rows by key, then the next k, and so on."""
    dataset = request.dataset
    space = request.space
    k = request.k
    keys = numbered("key", len(dataset.key.columns))
    columns = (f"source.{space.engine.dialect.quote(name)}" for name in dataset.key.columns)
    points = Points(dataset.reader.points(dict(zip(keys, columns, strict=True))), 0)
    wanted = k * request.count
    # Setting repeated rows aside sorts the whole table, and is seldom needed.
    for distinct in (False, True):
        sql = space.render("init/first", points, keys=keys, count=wanted, distinct=distinct)
        rows = tuple(dict.fromkeys(map(tuple, space.engine.read(sql))))
        if len(rows) == wanted:
            break
    return [rows[i * k : (i + 1) * k] for i in range(max(len(rows) // k, 1))]


def random(request: Request) -> list[Centers]:
    """k distinct rows, each drawn with a chance in proportion to its weight."""
    draws = [[fit, *request.rng.hash_arguments().values()] for fit in range(request.count)]
    sql = request.space.render("init/random", request.points, draws=draws, count=request.k)
    drawn: list[list[Center]] = [[] for _ in draws]
    for fit, *point in request.space.engine.read(sql):
        drawn[fit].append(tuple(point))
    return list(map(tuple, drawn))


def plus_plus(request: Request) -> list[Centers]:
    """Starts by k-means++."""
    return seed(request.space, request.points, request.k, request.count, request.rng)
