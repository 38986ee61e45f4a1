"""The gap statistic: how much faster the error falls than it does on data with no clusters.

The reference sets are spread evenly over a box along the data's principal axes. Its sides give
it the data's variances, where the usual box has the data's ranges, which one outlier can set.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from operator import mul
from statistics import fmean, pstdev

from kmeans_sql.backends.kernel import MAX_BATCH_COLUMNS, Center, Centers
from kmeans_sql.choose_k.scores import Partition, Probe
from kmeans_sql.choose_k.trials import Trials
from kmeans_sql.cluster.space import Space
from kmeans_sql.cluster.ward import Hierarchy
from kmeans_sql.data.points import Points, Rng
from kmeans_sql.options import MAX_COORDINATES

#: The points in a reference set, and in all of them. Small sets vary more, so they are more.
MAX_SIZE = 1_000
ALL_POINTS = 3_000
MIN_SETS = 5
MAX_SETS = 12
#: The reference fits start from Ward's hierarchy of so many cells for each cluster.
CELLS_PER_CLUSTER = 3
#: So many axes are found one by one. The rest share what variance is left.
MAX_AXES = 16
ROUNDS = 30


@dataclass(frozen=True)
class Gap:
    """The gap statistic at one k, and its standard error."""

    value: float
    #: The standard error that the reference sets show.
    error: float


def gaps(
    space: Space, probe: Probe, partitions: Mapping[int, Partition], rng: Rng
) -> dict[int, Gap]:
    """The gap at k = 1, which is 0, and at each k that is below the number of points."""
    size = min(probe.points.rows, MAX_SIZE)
    ks = [k for k, partition in partitions.items() if 1 < k < size and partition.within]
    # Where each cluster is one point repeated, no reference comes near.
    found = {k: Gap(math.inf, 0.0) for k, p in partitions.items() if k < p.rows and not p.within}
    found[1] = Gap(0.0, 0.0)
    if not ks:
        return found
    shares = principal_variances(space, probe.points, partitions[ks[0]].mean, rng)
    sides = [math.sqrt(12 * share) for share in shares]
    sets = min(max(ALL_POINTS // size, MIN_SETS), MAX_SETS)
    points = _references(space, probe, sides, size, sets, rng)
    costs = _costs(Trials.on(space), points, sides, sets, [1, *ks], rng)
    for k in ks:
        expected = [math.log(max(cost[k] / cost[1], 1e-15)) for cost in costs]
        within = partitions[k].within
        between = partitions[k].between
        observed = math.log(within / (within + between))
        found[k] = Gap(fmean(expected) - observed, pstdev(expected) * math.sqrt(1 + 1 / sets))
    return found


def _references(
    space: Space, probe: Probe, sides: Sequence[float], size: int, sets: int, rng: Rng
) -> Points:
    parts = [[part, *(rng.hash_arguments()["a"] for _ in sides)] for part in range(sets)]
    offsets = [rng.hash_arguments()["b"] for _ in sides]
    shape = {"sides": sides, "size": size, "parts": parts, "offsets": offsets}
    return space.keep(space.render("choose_k/reference", probe.points, **shape))


def _costs(
    trials: Trials,
    points: Points,
    sides: Sequence[float],
    sets: int,
    ks: Sequence[int],
    rng: Rng,
) -> list[dict[int, float]]:
    """Each reference set's sum of squares at each k."""
    count = min(CELLS_PER_CLUSTER * max(ks), MAX_COORDINATES // len(sides))
    cells: list[Centers] = [
        tuple(tuple(side * (rng.random() - 0.5) for side in sides) for _ in range(count))
        for _ in range(sets)
    ]
    trees = [
        Hierarchy.over([(c, w) for c, w in zip(stats.centers, stats.weights, strict=True) if c])
        for stats in trials.measure(points, range(sets), cells)
    ]
    parts = [part for part in range(sets) for _ in ks]
    settled = trials.settle(points, parts, [tree.cut(k) for tree in trees for k in ks])
    all_stats = iter(trials.measure(points, parts, settled))
    return [{k: next(all_stats).cost for k in ks} for _ in range(sets)]


def principal_variances(space: Space, points: Points, mean: Center, rng: Rng) -> list[float]:
    """One variance for each dimension, the largest first, as shares of their sum."""
    matrix = _covariance(space, points, mean)
    total = sum(row[i] for i, row in enumerate(matrix)) or 1
    matrix = [[value / total for value in row] for row in matrix]
    found = []
    for _ in matrix[:MAX_AXES]:
        variance, axis = _largest(matrix, rng)
        found.append(variance)
        matrix = [
            [value - variance * a * b for value, b in zip(row, axis, strict=True)]
            for row, a in zip(matrix, axis, strict=True)
        ]
    rest = len(matrix) - len(found)
    return found + [max(1 - sum(found), 0) / rest for _ in range(rest)]


def _covariance(space: Space, points: Points, mean: Center) -> list[list[float]]:
    matrix = [[0.0] * len(mean) for _ in mean]
    pairs = list(combinations_with_replacement(range(len(mean)), 2))
    for first in range(0, len(pairs), MAX_BATCH_COLUMNS):
        some = pairs[first : first + MAX_BATCH_COLUMNS]
        sql = space.render("choose_k/covariance", points, pairs=some, mean=mean)
        for (i, j), value in zip(some, space.engine.read(sql)[0], strict=True):
            matrix[i][j] = matrix[j][i] = value
    return matrix


def _largest(matrix: Sequence[Sequence[float]], rng: Rng) -> tuple[float, list[float]]:
    """The largest eigenvalue and its vector, by power iteration."""
    axis = [rng.gauss(0, 1) for _ in matrix]
    for _ in range(ROUNDS):
        image = [sum(map(mul, row, axis)) for row in matrix]
        length = math.hypot(*image)
        if length < 1e-12:
            return 0.0, axis
        axis = [value / length for value in image]
    return length, axis
