"""The scores that one scan gives: they need only each cluster's weight, mean and spread."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

from kmeans_sql.data.points import Points
from kmeans_sql.fit.metric import Center, Centers, Metric
from kmeans_sql.fit.space import Space


@dataclass(frozen=True)
class Group:
    """The rows nearest to one centre."""

    weight: float
    mean: Center
    #: The sum of squared distances to the centre, as `run` reports it.
    sse: float
    #: The sum of squared Euclidean distances to the mean, and the mean distance to the centre.
    within: float
    radius: float
    center: Center


@dataclass(frozen=True)
class Partition:
    groups: tuple[Group, ...]
    #: The number of observations.
    rows: float

    @classmethod
    def measure(cls, space: Space, points: Points, centers: Centers) -> Self:
        axes = list(zip(*centers, strict=True))
        (found,) = space.by_cluster(
            "analysis/spread", points, [centers], False, axes=axes, metric=space.metric
        )
        groups = []
        for center, row in zip(centers, found, strict=True):
            if row:
                weight, distances, sse, squares, *offset = map(float, row)
                mean = tuple(c + x for c, x in zip(center, offset, strict=True))
                within = squares - weight * math.hypot(*offset) ** 2
                # Equal rows have no spread, though their mean is a rounding error away from them.
                within *= within > 1e-12 * squares
                groups.append(Group(weight, mean, sse, within, distances / weight, center))
        return cls(tuple(groups), sum(group.weight for group in groups))

    @property
    def weight(self) -> float:
        return sum(group.weight for group in self.groups)

    @property
    def sse(self) -> float:
        return sum(group.sse for group in self.groups)

    @property
    def within(self) -> float:
        return sum(group.within for group in self.groups)

    @cached_property
    def mean(self) -> Center:
        weights = [group.weight for group in self.groups]
        axes = zip(*(group.mean for group in self.groups), strict=True)
        return tuple(fmean(axis, weights) for axis in axes)

    @property
    def between(self) -> float:
        return sum(group.weight * math.dist(group.mean, self.mean) ** 2 for group in self.groups)

    def calinski_harabasz(self) -> float | None:
        k = len(self.groups)
        if not 1 < k < self.rows:
            return None
        return self.between * (self.rows - k) / (self.within * (k - 1)) if self.within else math.inf

    def davies_bouldin(self, metric: Metric) -> float | None:
        if len(self.groups) < 2:
            return None
        return fmean(
            max(
                (a.radius + b.radius) / (_apart(metric, a.center, b.center) or math.inf)
                for b in self.groups
            )
            for a in self.groups
        )

    def criterion(self, dimensions: int, penalty: float) -> float | None:
        """-2 ln(likelihood) of round Gaussians of one size, plus `penalty` for each parameter."""
        k, n, total = len(self.groups), self.rows, self.weight
        if k >= n:
            return None
        if not self.within:
            return -math.inf
        variance = self.within / total / dimensions
        mixing = sum(g.weight / total * math.log(g.weight / total) for g in self.groups)
        fit = dimensions * (math.log(2 * math.pi * variance) + 1) - 2 * mixing
        return n * fit + penalty * k * (dimensions + 1)


def _apart(metric: Metric, a: Center, b: Center) -> float:
    """The distance between two centres that `Metric.published` gives in SQL."""
    return math.dist(a, b) ** 2 / 2 if metric.unit_length else metric.between(a, b)
