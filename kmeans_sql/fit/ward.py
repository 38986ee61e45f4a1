"""Ward's criterion: what it costs to merge two clusters, from their means and weights alone."""

import math
from collections.abc import Sequence
from itertools import combinations

from kmeans_sql.fit.metric import Center, Centers


def merge_cost(a: Center, weight_a: float, b: Center, weight_b: float) -> float:
    """The rise in the sum of squares."""
    return weight_a * weight_b / (weight_a + weight_b or 1) * math.dist(a, b) ** 2


def merged(a: Center, weight_a: float, b: Center, weight_b: float) -> Center:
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


def rounded(value: float) -> float:
    """For comparing sums, whose last bits depend on the order of addition."""
    return float(f"{value:.8e}")
