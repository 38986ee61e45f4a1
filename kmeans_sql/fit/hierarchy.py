"""Ward's hierarchy over micro-clusters, which the database computes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.metric import Center, Centers, Metric
from kmeans_sql.fit.seeding import seed
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.ward import merge_cost, merged, rounded
from kmeans_sql.options import MAX_CLUSTERS, MAX_COORDINATES

#: Up to this many points are micro-clusters as they are, so their hierarchy is exact.
MAX_LEAVES = 500
#: More points make so many micro-clusters for each cluster, and no fewer than the minimum.
LEAVES_PER_CLUSTER, MIN_LEAVES = 6, 64

#: A mean and its weight.
Leaf = tuple[Center, float]


@dataclass(frozen=True)
class Merge:
    """Joins the clusters that hold two leaves. `cost` is the rise in the sum of squares."""

    first: int
    second: int
    cost: float


@dataclass(frozen=True)
class Hierarchy:
    leaves: tuple[Leaf, ...]
    #: From the cheapest to the dearest, which leaves one cluster.
    merges: tuple[Merge, ...]

    @classmethod
    def over(cls, leaves: Sequence[Leaf]) -> Self:
        ordered = tuple(sorted(leaves, key=lambda leaf: [rounded(x) for x in leaf[0]]))
        return cls(ordered, tuple(sorted(_merges(ordered), key=lambda m: rounded(m.cost))))

    def height(self, k: int) -> float:
        """The dendrogram's height where k + 1 clusters become k, on the scale that SciPy uses."""
        return math.sqrt(2 * self.merges[-k].cost) if k <= len(self.merges) else 0.0

    def cut(self, k: int) -> Centers:
        """The means of k clusters, or of all the leaves if there are fewer."""
        clusters, owners = dict(enumerate(self.leaves)), list(range(len(self.leaves)))
        for merge in self.merges[: max(len(self.leaves) - k, 0)]:
            kept, gone = sorted((owners[merge.first], owners[merge.second]))
            clusters[kept] = _joined(clusters[kept], clusters.pop(gone))
            owners = [kept if owner == gone else owner for owner in owners]
        return tuple(center for center, _ in clusters.values())


def hierarchies(
    space: Space, points: Points, k: int, chance: Chance, count: int = 1
) -> list[Hierarchy]:
    """Up to `count` hierarchies of a summary's points, fine enough to cut into k clusters."""
    if points.rows <= MAX_LEAVES:
        rows = space.engine.query(f"SELECT w, {', '.join(space.xs)} FROM {points.sql} AS points")
        return [Hierarchy.over([(tuple(row[1:]), row[0]) for row in rows])]
    size = max(MIN_LEAVES, LEAVES_PER_CLUSTER * k)
    size = min(size, MAX_CLUSTERS, MAX_COORDINATES // len(space.xs))
    # Ward's criterion is about means and squared Euclidean distances, whatever the fit uses.
    plain = replace(space, metric=Metric(), rule=Mean())
    batch = seed(plain, points, size, count, chance, pace=lambda centers: centers)
    return [
        Hierarchy.over([(c, w) for c, w in zip(tally.centers, tally.weights, strict=True) if c])
        for tally in plain.rule.update(plain, points, batch, False)
    ]


def _merges(leaves: Sequence[Leaf]) -> Iterator[Merge]:
    """Follow nearest neighbours until two are each other's, and merge those."""
    clusters, chain = dict(enumerate(leaves)), [0]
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
