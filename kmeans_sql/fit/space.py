"""A geometry on an engine: the statements that a fit is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from kmeans_sql.data.points import Points
from kmeans_sql.engines.base import Engine, Row
from kmeans_sql.fit.assignment import assign
from kmeans_sql.fit.margin import Margin
from kmeans_sql.fit.metric import Center, Centers, Metric
from kmeans_sql.fit.operand import ROUNDING, Fits, Operand, operand, sharing


@dataclass(frozen=True)
class Tally:
    """One assignment pass: each cluster's weight and next centre, which is None if it is empty."""

    weights: tuple[float, ...]
    centers: tuple[Center | None, ...]
    #: The sum that the fit lowers, at the centres that were assigned to. 0 unless measured.
    cost: float


class CenterRule(Protocol):
    """Where a cluster's centre is."""

    def folds(self, metric: Metric, measure: bool) -> bool:
        """Whether `fold` is exact under this metric, for the cost too if that is measured."""

    def fold(self, space: "Space", points: Points, centers: Centers, margin: Margin) -> Points:
        """A scratch table in which few rows stand for those with no rival within the margin."""

    def also_kept(self, space: "Space", points: Points, centers: Centers) -> list[Row]:
        """The weight that a fold keeps besides the rivalled rows, in the buckets of margins.sql."""

    def update(
        self, space: "Space", points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        """Assign the points for each fit of the batch, and find the next centres."""


@dataclass(frozen=True)
class Space:
    engine: Engine
    metric: Metric
    rule: CenterRule
    xs: Sequence[str]

    def render(self, template: str, points: Points, **context: Any) -> str:
        """Fill a template that works on points."""
        shared = {"points": points.sql, "weighted": points.weighted, "xs": self.xs}
        return self.engine.dialect.render(template, **shared, **context)

    def keep(self, select: str) -> Points:
        """Store a query of weighted points in a scratch table."""
        table = self.engine.scratch(select)
        return Points(table.sql, table.rows)

    def assign(
        self,
        points: Points,
        centers: Centers,
        carry: Sequence[str] = (),
        margin: Margin | None = None,
    ) -> str:
        """The assignment SELECT for one fit, with the weights."""
        dialect = self.engine.dialect
        terms = operand(dialect, self.metric, [centers], points.rows, apart=margin is not None)
        return self._assign(points, terms, carry, margin=margin)

    def _assign(self, points: Points, terms: Operand, carry: Sequence[str], **how: Any) -> str:
        carried = ["w"] * points.weighted + list(carry)
        return assign(self.engine.dialect, self.metric, points.sql, terms, carried, **how)

    def by_cluster(
        self,
        template: str,
        points: Points,
        batch: Sequence[Centers],
        measure: bool,
        carry: Sequence[str] = (),
        **context: Any,
    ) -> list[list[Row | None]]:
        """Run a template over the assigned points that gives rows (fit, cluster, ...).

        The result has the rest of the row for each fit and cluster, or None if there was none.
        """
        found: list[list[Row | None]] = [[None] * len(centers) for centers in batch]
        for fits in sharing(self.engine.dialect, self.metric, batch):
            assigned = self._assign(points, self.operand(points, fits), carry, measure=measure)
            shape, places = {"batch": len(fits) > 1, "measure": measure}, list(fits)
            sql = self.render(template, points, assigned=assigned, **shape, **context)
            for row in self.engine.query(sql):
                found[places[row[0]]][row[1] - 1] = row[2:]
        return found

    def operand(self, points: Points, fits: Fits) -> Operand:
        """The centres of the fits that share a statement, which come by their place in a batch."""
        dialect, batch = self.engine.dialect, list(fits.values())
        return operand(dialect, self.metric, batch, points.rows, joined=dialect.compiles_literals)

    def moved(self, points: Points, earlier: Centers, later: Centers) -> float:
        """The weight of the points whose nearest centre differs between two sets of centres."""
        first = (
            f"(SELECT *, cluster AS earlier FROM ({self.assign(points, earlier)}) AS first_pass)"
        )
        second = self.assign(Points(first, points.rows, points.weighted), later, ["earlier"])
        return float(self.engine.value(self.render("moved", points, assigned=second)))

    def farthest(self, points: Points, centers: Centers, count: int) -> list[Center]:
        """Up to `count` distinct points that are not at a centre, the farthest from one first."""
        dialect = self.engine.dialect
        exact = operand(dialect, self.metric, [centers], points.rows, distances=True)
        assigned = self._assign(points, exact, (), measure=True)
        shape = {"count": count, "distinct": count > 1, "squared": self.metric.squared}
        sql = self.render("farthest", points, assigned=assigned, rounding=ROUNDING, **shape)
        return [row[:-1] for row in self.engine.query(sql) if row[-1] > 0]
