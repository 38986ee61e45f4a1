"""Distances. `syntax.sql` has their SQL; this has what the driver must know of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import truediv
from typing import Self

from kmeans_sql.sql.dialect import Dialect

Center = tuple[float, ...]
Centers = tuple[Center, ...]


@dataclass(frozen=True)
class Metric:
    """A Minkowski distance. Cosine is the Euclidean one between points of length 1."""

    power: float = 2
    unit_length: bool = False

    @classmethod
    def named(cls, name: str) -> Self:
        kind, _, power = name.partition(":")
        return cls(float(power or (1 if kind == "manhattan" else 2)), kind == "cosine")

    @property
    def euclidean(self) -> bool:
        return self.power == 2

    @property
    def squared(self) -> bool:
        """Whether a fit lowers the sum of squared distances, rather than of distances."""
        return self.power != 1

    def between(self, a: Center, b: Center) -> float:
        if self.euclidean:
            return math.dist(a, b)
        total = sum(abs(x - y) ** self.power for x, y in zip(a, b, strict=True))
        return math.pow(total, 1 / self.power)

    def movement(self, before: Centers, after: Centers, paces: Sequence[float] = ()) -> float:
        """The two largest moves of a centre together, each as a multiple of its pace if given."""
        moves = map(math.dist if self.euclidean else self.between, before, after)
        return sum(sorted(map(truediv, moves, paces) if paces else moves)[-2:])

    def radius(self, cost: float, weights: Sequence[float]) -> float:
        """The typical distance from a point to its centre, in clusters of this cost and weight."""
        return math.pow(max(cost, 0) / sum(weights), 0.5 if self.squared else 1)

    def project(self, point: Sequence[float]) -> Center:
        """The nearest place that a centre can be."""
        if not self.unit_length:
            return tuple(point)
        length = math.hypot(*point) or 1
        return tuple(coordinate / length for coordinate in point)

    def published(self, dialect: Dialect, xs: Sequence[str], cs: Sequence[str]) -> str:
        """The distance that users see. For cosine it is 1 - cos, and 1 at the origin."""
        if not self.unit_length:
            return dialect.macro("distance", xs, cs, self.power)
        half = f"({dialect.macro('squared_distance', xs, cs)}) / 2"
        return f"CASE WHEN {dialect.macro('squared_length', xs)} = 0 THEN 1 ELSE {half} END"
