"""Distances. `syntax.sql` has their SQL; this has what the driver must know of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import truediv
from typing import Self

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.options import metric_power


@dataclass(frozen=True)
class Metric:
    """A Minkowski distance. Cosine is the Euclidean one between points of length 1."""

    power: float = 2
    unit_length: bool = False

    @classmethod
    def named(cls, name: str) -> Self:
        """The metric that --metric names."""
        return cls(metric_power(name), name == "cosine")

    @property
    def euclidean(self) -> bool:
        """Whether a fit lowers squared straight-line distances, so that means are its centres."""
        return self.power == 2

    @property
    def squared(self) -> bool:
        """Whether a fit lowers the sum of squared distances, rather than of distances."""
        return self.power != 1

    def between(self, a: Center, b: Center) -> float:
        """The distance between two points."""
        if self.euclidean:
            return math.dist(a, b)
        total = sum(abs(x - y) ** self.power for x, y in zip(a, b, strict=True))
        return math.pow(total, 1 / self.power)

    def movement(self, before: Centers, after: Centers, speeds: Sequence[float] = ()) -> float:
        """The two largest moves of a centre together, each as a multiple of its speed if given."""
        moves = map(math.dist if self.euclidean else self.between, before, after)
        return sum(sorted(map(truediv, moves, speeds) if speeds else moves)[-2:])

    def radius(self, cost: float, weights: Sequence[float]) -> float:
        """The typical distance from a point to its centre, in clusters of this cost and weight."""
        return math.pow(max(cost, 0) / sum(weights), 0.5 if self.squared else 1)

    def project(self, point: Sequence[float]) -> Center:
        """The nearest place that a centre can be."""
        if not self.unit_length:
            return tuple(point)
        length = math.hypot(*point) or 1
        return tuple(coordinate / length for coordinate in point)

    def cost(self, dialect: Dialect, xs: Sequence[str], score: str, is_dot: bool) -> str:
        """SQL for what a point adds to the cost, from its best score."""
        if is_dot:
            return f"{dialect.number(2)} * {score} + {dialect.macro('squared_length', xs)}"
        return f"{score} * {score}" if self.squared else score

    def published(self, dialect: Dialect, xs: Sequence[str], cs: Sequence[str]) -> str:
        """The distance that users see. For cosine it is 1 - cos, and 1 at the origin."""
        if not self.unit_length:
            return dialect.macro("distance", xs, cs, self.power)
        half = f"({dialect.macro('squared_distance', xs, cs)}) / 2"
        return f"CASE WHEN {dialect.macro('squared_length', xs)} = 0 THEN 1 ELSE {half} END"


class Unsquared(Metric):
    """The same distance for medians and medoids, which lower the plain sum of distances."""

    @property
    def euclidean(self) -> bool:
        # The shortcuts for Euclidean scores give their squares.
        return False

    @property
    def squared(self) -> bool:
        return False


def rounded(value: float) -> float:
    """Round a sum for comparing, since its last bits depend on the order of addition."""
    return float(f"{value:.8e}")
