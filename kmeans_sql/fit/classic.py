"""The textbook starts. Each offers up to `count` sets of k centres, or of fewer if it runs out."""

from collections.abc import Callable
from dataclasses import dataclass

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.hierarchy import hierarchies
from kmeans_sql.fit.metric import Center, Centers
from kmeans_sql.fit.seeding import seed
from kmeans_sql.fit.space import Space
from kmeans_sql.names import numbered


@dataclass(frozen=True)
class Request:
    dataset: Dataset
    space: Space
    #: The summary, whose points are distinct and weighted.
    points: Points
    k: int
    count: int
    chance: Chance


def first(request: Request) -> list[Centers]:
    """The first k distinct rows by key, then the next k, and so on."""
    dataset, space, k = request.dataset, request.space, request.k
    keys = numbered("key", len(dataset.key.columns))
    columns = (f"source.{space.engine.dialect.quote(name)}" for name in dataset.key.columns)
    points = Points(dataset.reader.points(dict(zip(keys, columns, strict=True))), 0)
    wanted = k * request.count
    # Setting repeated rows aside sorts the whole table, and is seldom needed.
    for distinct in (False, True):
        sql = space.render("starts/first", points, keys=keys, count=wanted, distinct=distinct)
        rows = tuple(dict.fromkeys(map(tuple, space.engine.query(sql))))
        if len(rows) == wanted:
            break
    return [rows[i * k : (i + 1) * k] for i in range(max(len(rows) // k, 1))]


def random(request: Request) -> list[Centers]:
    """k distinct rows, each drawn with a chance in proportion to its weight."""
    draws = [[fit, *request.chance.hash_arguments().values()] for fit in range(request.count)]
    sql = request.space.render("starts/random", request.points, draws=draws, count=request.k)
    drawn: list[list[Center]] = [[] for _ in draws]
    for fit, *point in request.space.engine.query(sql):
        drawn[fit].append(tuple(point))
    return list(map(tuple, drawn))


def plus_plus(request: Request) -> list[Centers]:
    return seed(request.space, request.points, request.k, request.count, request.chance)


def hierarchical(request: Request) -> list[Centers]:
    trees = hierarchies(request.space, request.points, request.k, request.chance, request.count)
    return [tuple(map(request.space.metric.project, tree.cut(request.k))) for tree in trees]


CLASSIC: dict[str, Callable[[Request], list[Centers]]] = {
    "first": first,
    "random": random,
    "kmeans++": plus_plus,
    "hierarchical": hierarchical,
}
