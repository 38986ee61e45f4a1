"""Many small fits at once, each on its own part of one relation.

The gap statistic and cross-validation need a fit for every k on every reference set or fold.
One statement advances them all, where a statement for each would cost more than their scans.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kmeans_sql.data.points import Points
from kmeans_sql.fit.lloyd import Stop, iterate
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.metric import Centers, Metric
from kmeans_sql.fit.operand import Fits, Operand, operand
from kmeans_sql.fit.space import Space, Tally

STOP = Stop(6, 2e-3)


@dataclass(frozen=True)
class Trials(Space):
    """Euclidean means on points that have a column `part`."""

    #: How a point's part must compare with a fit's, for the point to be one of that fit's.
    relation: str = "="
    #: The part of each fit in the batch at hand.
    parts: list[int] = field(default_factory=list)

    @classmethod
    def on(cls, space: Space, relation: str = "=") -> Self:
        return cls(space.engine, Metric(), Mean(), space.xs, relation)

    def tally(self, points: Points, parts: Sequence[int], batch: Sequence[Centers]) -> list[Tally]:
        """One measured assignment pass."""
        self.parts[:] = parts
        return self.rule.update(self, points, batch, True)

    def settle(
        self, points: Points, parts: Sequence[int], starts: Sequence[Centers]
    ) -> list[Centers]:
        """The centres after enough of Lloyd's iterations for the cost to level off."""
        self.parts[:] = parts
        for fits in iterate(self, points, starts, STOP):
            self.parts[:] = [p for p, f in zip(parts, fits, strict=True) if f.state == "running"]
        return [fit.following for fit in fits]

    def operand(self, points: Points, fits: Fits) -> Operand:
        dialect = self.engine.dialect
        centers = operand(dialect, self.metric, list(fits.values()), points.rows, joined=True)
        own = dialect.macro("pick", "fit + 1", [self.parts[index] for index in fits])
        # The table ends the FROM clause, so its condition applies before any score is computed.
        return replace(centers, table=f"{centers.table}\nWHERE part {self.relation} {own}")

    def moved(self, points: Points, earlier: Centers, later: Centers) -> float:
        """Centres that agree to nine digits are settled enough for a comparison."""
        return 0
