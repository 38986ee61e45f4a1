"""How hard the search for a start tries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from kmeans_sql.data.points import Points
from kmeans_sql.fit.space import Space


@dataclass(frozen=True)
class Effort:
    #: The products of a point's coordinate and a centre's that a pass over one k's fits may cost.
    products: int = 250_000
    max_fits: int = 32
    #: The search ends after so many rounds that lower the cost by less than the fraction `gain`.
    patience: int = 2
    gain: float = 2e-3

    @classmethod
    def of(cls, space: Space, points: Points, ks: Sequence[int], thorough: bool) -> Self:
        """`thorough` is for points that are all rows."""
        alone = len(ks) == 1
        if thorough:
            effort = cls(patience=4, gain=2e-4)
            return effort if alone else replace(effort, max_fits=12)
        if space.engine.dialect.slow_statements:
            return cls(products=1_000_000 if alone else 250_000, patience=1)
        # A large table has a larger summary, and affords as many fits on it.
        return cls(products=points.rows * (110 if alone else 25), patience=3 if max(ks) > 20 else 2)

    def fits(self, space: Space, points: Points, k: int) -> int:
        """How many fits of k clusters a pass advances."""
        work = max(points.rows, 1) * k * (len(space.xs) + 2)
        return min(max(self.products // work, 1), self.max_fits) if k > 1 else 1
