"""Ward's criterion for merging clusters, and his hierarchy over micro-clusters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.centers import Mean
from kmeans_sql.cluster.init import Request, seed
from kmeans_sql.cluster.metric import Metric, rounded
from kmeans_sql.cluster.space import Space
from kmeans_sql.data.points import Points, Rng
from kmeans_sql.options import MAX_CLUSTERS, MAX_COORDINATES

#: A mean and its weight.
Leaf = tuple[Center, float]


def merge_cost(a: Center, weight_a: float, b: Center, weight_b: float) -> float:
    """The rise in the sum of squares."""
    return weight_a * weight_b / (weight_a + weight_b or 1) * math.dist(a, b) ** 2


def merged(a: Center, weight_a: float, b: Center, weight_b: float) -> Center:
    """The mean of two weighted points."""
    share = weight_b / (weight_a + weight_b or 1)
    return tuple(x + share * (y - x) for x, y in zip(a, b, strict=True))


def shrink(centers: Centers, weights: Sequence[float], k: int) -> Centers:
    """Merge the cheapest pairs that share no cluster, until k centres are left."""
    clusters = dict(enumerate(zip(centers, weights, strict=True)))
    costs = {(i, j): merge_cost(*clusters[i], *clusters[j]) for i, j in combinations(clusters, 2)}
    joined: list[Center] = []
    for i, j in sorted(costs, key=lambda pair: rounded(costs[pair])):
        if len(clusters) + len(joined) <= k:
            break
        if i in clusters and j in clusters:
            joined.append(merged(*clusters.pop(i), *clusters.pop(j)))
    return (*(center for center, _ in clusters.values()), *joined)


@dataclass(frozen=True)
class Merge:
    """Joins the clusters that hold two leaves. `cost` is the rise in the sum of squares."""

    first: int
    second: int
    cost: float


@dataclass(frozen=True)
class Hierarchy:
    """Ward's merges of some weighted leaves, the cheapest first."""

    leaves: tuple[Leaf, ...]
    #: From the cheapest to the dearest, which leaves one cluster.
    merges: tuple[Merge, ...]

    @classmethod
    def over(cls, leaves: Sequence[Leaf]) -> Self:
        """Build the hierarchy, which does not depend on the order of the leaves."""
        ordered = tuple(sorted(leaves, key=lambda leaf: [rounded(x) for x in leaf[0]]))
        return cls(ordered, tuple(sorted(_merges(ordered), key=lambda m: rounded(m.cost))))

    def height(self, k: int) -> float:
        """The dendrogram's height where k + 1 clusters become k, on the scale that SciPy uses."""
        return math.sqrt(2 * self.merges[-k].cost) if k <= len(self.merges) else 0.0

    def cut(self, k: int) -> Centers:
        """The means of k clusters, or of all the leaves if there are fewer."""
        clusters = dict(enumerate(self.leaves))
        owners = list(range(len(self.leaves)))
        for merge in self.merges[: max(len(self.leaves) - k, 0)]:
            kept, gone = sorted((owners[merge.first], owners[merge.second]))
            clusters[kept] = _joined(clusters[kept], clusters.pop(gone))
            owners = [kept if owner == gone else owner for owner in owners]
        return tuple(center for center, _ in clusters.values())


def hierarchies(space: Space, points: Points, k: int, rng: Rng, count: int = 1) -> list[Hierarchy]:
    """Up to `count` hierarchies of a coreset's points, fine enough to cut into k clusters."""
    if points.rows <= space.tuning.max_leaves:
        rows = space.engine.read(f"SELECT w, {', '.join(space.xs)} FROM {points.sql} AS points")
        return [Hierarchy.over([(tuple(row[1:]), row[0]) for row in rows])]
    size = max(space.tuning.min_leaves, space.tuning.leaves_per_cluster * k)
    size = min(size, MAX_CLUSTERS, MAX_COORDINATES // len(space.xs))
    # Ward's criterion is about means and squared Euclidean distances, whatever the fit uses.
    plain = replace(space, metric=Metric(), rule=Mean())
    batch = seed(plain, points, size, count, rng, per_round=lambda centers: centers)
    return [
        Hierarchy.over([(c, w) for c, w in zip(stats.centers, stats.weights, strict=True) if c])
        for stats in plain.rule.update(plain, points, batch, False)
    ]


def _merges(leaves: Sequence[Leaf]) -> Iterator[Merge]:
    """Follow nearest neighbours until two are each other's, and merge those."""
    clusters = dict(enumerate(leaves))
    chain = [0]
    while len(clusters) > 1:
        last = chain[-1]
        center, weight = clusters[last]
        costs = {i: merge_cost(center, weight, *c) for i, c in clusters.items() if i != last}
        # Costs that agree to rounding are tied. The chain's own members win, so that it ends.
        reach = min(costs.values()) * (1 + 1e-9)
        nearest = next(i for i in (*chain[-2::-1], *costs) if costs[i] <= reach)
        if nearest not in chain:
            chain.append(nearest)
            continue
        kept, gone = sorted((last, nearest))
        clusters[kept] = _joined(clusters[kept], clusters.pop(gone))
        chain = chain[: chain.index(nearest)] or [kept]
        yield Merge(kept, gone, costs[nearest])


def _joined(a: Leaf, b: Leaf) -> Leaf:
    return merged(*a, *b), a[1] + b[1]


def hierarchical(request: Request) -> list[Centers]:
    """Starts from Ward's hierarchy, cut into k clusters."""
    trees = hierarchies(request.space, request.points, request.k, request.rng, request.count)
    return [tuple(map(request.space.metric.project, tree.cut(request.k))) for tree in trees]
