"""The scores of one fit: SSE, Davies-Bouldin, Calinski-Harabasz, AIC, BIC and silhouette."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Self

from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.coreset import sample
from kmeans_sql.cluster.fit import Fitting
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.cluster.space import Space
from kmeans_sql.data.points import Points, Rng

#: Fewer points are compared where their pairs would have more coordinates than this.
MAX_PAIR_COORDINATES = 128_000_000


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
    """The sums by cluster from which a fit's scores follow."""

    groups: tuple[Group, ...]
    #: The number of observations.
    rows: float

    @classmethod
    def measure(cls, space: Space, points: Points, centers: Centers) -> Self:
        """Assign the points to these centres, and sum up each cluster."""
        axes = list(zip(*centers, strict=True))
        (found,) = space.by_cluster(
            "choose_k/spread", points, [centers], False, axes=axes, metric=space.metric
        )
        groups = []
        for center, row in zip(centers, found, strict=True):
            if row:
                weight, distances, sse, squares, *offset = map(float, row)
                mean = tuple(c + x for c, x in zip(center, offset, strict=True))
                within = squares - weight * math.hypot(*offset) ** 2
                # Equal rows have no spread, though their mean is a rounding error away from them.
                if within <= 1e-12 * squares:
                    within = 0.0
                groups.append(Group(weight, mean, sse, within, distances / weight, center))
        return cls(tuple(groups), sum(group.weight for group in groups))

    @property
    def weight(self) -> float:
        """The weight of all points."""
        return sum(group.weight for group in self.groups)

    @property
    def sse(self) -> float:
        """The sum of squared distances to the centres."""
        return sum(group.sse for group in self.groups)

    @property
    def within(self) -> float:
        """The sum of squares within the clusters, about their means."""
        return sum(group.within for group in self.groups)

    @cached_property
    def mean(self) -> Center:
        """The mean of all points."""
        weights = [group.weight for group in self.groups]
        axes = zip(*(group.mean for group in self.groups), strict=True)
        return tuple(fmean(axis, weights) for axis in axes)

    @property
    def between(self) -> float:
        """The sum of squares between the clusters."""
        return sum(group.weight * math.dist(group.mean, self.mean) ** 2 for group in self.groups)

    def calinski_harabasz(self) -> float | None:
        """The variance ratio, where it is defined. Higher is better."""
        k = len(self.groups)
        if not 1 < k < self.rows:
            return None
        return self.between * (self.rows - k) / (self.within * (k - 1)) if self.within else math.inf

    def davies_bouldin(self, metric: Metric) -> float | None:
        """Each cluster's likeness to its most alike, on average. Lower is better."""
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
        k = len(self.groups)
        n = self.rows
        total = self.weight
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


@dataclass(frozen=True)
class Probe:
    """Distinct weighted points with an `id` that counts from 1 in a random order."""

    points: Points
    sampled: bool = False
    #: The most that sampling can have made one row weigh.
    unit: float = 1.0

    @classmethod
    def of(cls, fitting: Fitting) -> Self:
        """All the points if they are few, else a sample that keeps the far-out ones."""
        dataset = fitting.dataset
        space = fitting.space
        coresets = fitting.coresets
        rng = own_rng(fitting, "probe")
        size = min(space.tuning.max_paired, math.isqrt(MAX_PAIR_COORDINATES // len(space.xs)))
        if coresets.exact.rows <= size:
            return cls(_shuffled(space, coresets.small, rng))
        size = min(size, space.tuning.paired_sample)
        drawn = Points(f"({sample(dataset, space, coresets.medium, size, rng)})", size)
        merged = Points(f"({space.render('distinct', drawn)})", size)
        unit = 2 * dataset.statistics.weight / size * (1 + 1e-9)
        return cls(_shuffled(space, merged, rng), True, unit)


def own_rng(fitting: Fitting, purpose: str) -> Rng:
    """Random numbers that neither repeat the fit's nor depend on what else is computed."""
    return Rng(f"{purpose} {fitting.definition.seed}")


def _shuffled(space: Space, points: Points, rng: Rng) -> Points:
    return space.keep(space.render("choose_k/shuffle", points, **rng.hash_arguments()))


def silhouettes(space: Space, probe: Probe, batch: Sequence[Centers]) -> list[float | None]:
    """The mean silhouette of each fit. The distances are computed once for all of them."""
    engine = space.engine
    assignments = [space.assign(probe.points, centers, ["id"]) for centers in batch]
    labelled = space.keep(space.render("choose_k/labels", probe.points, assignments=assignments))
    distance = space.metric.published(
        engine.dialect, [f"a.{x}" for x in space.xs], [f"b.{x}" for x in space.xs]
    )
    pairs = space.keep(space.render("choose_k/pairs", labelled, fits=len(batch), distance=distance))
    scores = [
        engine.value(space.render("choose_k/silhouette", pairs, fit=fit, unit=probe.unit))
        if len(centers) > 1
        else None
        for fit, centers in enumerate(batch, 1)
    ]
    engine.drop_scratch(pairs.sql)
    return scores
