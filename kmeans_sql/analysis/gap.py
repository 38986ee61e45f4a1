"""The gap statistic: how much faster the error falls than it does on data with no clusters.

The reference sets are spread evenly over a box along the data's principal axes. Its sides give
it the data's variances, where the usual box has the data's ranges, which one outlier can set.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev

from kmeans_sql.analysis.components import principal_variances
from kmeans_sql.analysis.partition import Partition
from kmeans_sql.analysis.probe import Probe
from kmeans_sql.analysis.trials import Trials
from kmeans_sql.data.points import Points
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.hierarchy import Hierarchy
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.space import Space
from kmeans_sql.options import MAX_COORDINATES

#: The points in a reference set, and in all of them. Small sets vary more, so they are more.
MAX_SIZE, ALL_POINTS = 1_000, 3_000
MIN_SETS, MAX_SETS = 5, 12
#: The reference fits start from Ward's hierarchy of so many cells for each cluster.
CELLS_PER_CLUSTER = 3


@dataclass(frozen=True)
class Gap:
    value: float
    #: The standard error that the reference sets show.
    error: float


def gaps(
    space: Space, probe: Probe, partitions: Mapping[int, Partition], chance: Chance
) -> dict[int, Gap]:
    """The gap at k = 1, which is 0, and at each k that is below the number of points."""
    size = min(probe.points.rows, MAX_SIZE)
    ks = [k for k, partition in partitions.items() if 1 < k < size and partition.within]
    # Where each cluster is one point repeated, no reference comes near.
    found = {k: Gap(math.inf, 0.0) for k, p in partitions.items() if k < p.rows and not p.within}
    found[1] = Gap(0.0, 0.0)
    if not ks:
        return found
    shares = principal_variances(space, probe.points, partitions[ks[0]].mean, chance)
    sides = [math.sqrt(12 * share) for share in shares]
    sets = min(max(ALL_POINTS // size, MIN_SETS), MAX_SETS)
    points = _references(space, probe, sides, size, sets, chance)
    costs = _costs(Trials.on(space), points, sides, sets, [1, *ks], chance)
    for k in ks:
        expected = [math.log(max(cost[k] / cost[1], 1e-15)) for cost in costs]
        within, between = partitions[k].within, partitions[k].between
        observed = math.log(within / (within + between))
        found[k] = Gap(fmean(expected) - observed, pstdev(expected) * math.sqrt(1 + 1 / sets))
    return found


def _references(
    space: Space, probe: Probe, sides: Sequence[float], size: int, sets: int, chance: Chance
) -> Points:
    parts = [[part, *(chance.hash_arguments()["a"] for _ in sides)] for part in range(sets)]
    offsets = [chance.hash_arguments()["b"] for _ in sides]
    shape = {"sides": sides, "size": size, "parts": parts, "offsets": offsets}
    return space.keep(space.render("analysis/reference", probe.points, **shape))


def _costs(
    trials: Trials,
    points: Points,
    sides: Sequence[float],
    sets: int,
    ks: Sequence[int],
    chance: Chance,
) -> list[dict[int, float]]:
    """Each reference set's sum of squares at each k."""
    count = min(CELLS_PER_CLUSTER * max(ks), MAX_COORDINATES // len(sides))
    cells: list[Centers] = [
        tuple(tuple(side * (chance.random() - 0.5) for side in sides) for _ in range(count))
        for _ in range(sets)
    ]
    trees = [
        Hierarchy.over([(c, w) for c, w in zip(tally.centers, tally.weights, strict=True) if c])
        for tally in trials.tally(points, range(sets), cells)
    ]
    parts = [part for part in range(sets) for _ in ks]
    settled = trials.settle(points, parts, [tree.cut(k) for tree in trees for k in ks])
    tallies = iter(trials.tally(points, parts, settled))
    return [{k: next(tallies).cost for k in ks} for _ in range(sets)]
