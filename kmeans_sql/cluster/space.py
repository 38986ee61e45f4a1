"""A metric and a kind of centre on one engine: the statements that a fit is made of."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kmeans_sql.backends.engine import Engine, Row
from kmeans_sql.backends.kernel import Center, Centers, Fits, Kernel, Kernels, Workload
from kmeans_sql.cluster.assign import ROUNDING, Bound, assign, assign_with_rival, workload
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.data.points import Points


@dataclass(frozen=True)
class ClusterStatistics:
    """What one pass found: each cluster's weight and next centre, which is None if it is empty."""

    weights: tuple[float, ...]
    centers: tuple[Center | None, ...]
    #: The sum that the fit lowers, at the centres that were assigned to. 0 unless measured.
    cost: float


class CenterRule(ABC):
    """Where a cluster's centre is: the mean, the median or the medoid."""

    @abstractmethod
    def update(
        self, space: "Space", points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[ClusterStatistics]:
        """Assign the points for each fit of the batch, and find the next centres."""

    def can_compress(self, metric: Metric, measure: bool) -> bool:
        """Whether `compress` is exact under this metric, for the cost too if that is measured."""
        return False

    def compress(self, space: "Space", points: Points, centers: Centers, bound: Bound) -> Points:
        """Make a scratch table where a few rows stand for those with no rival within the bound."""
        raise TypeError(f"{type(self).__name__} cannot compress points")

    def uncompressed_weight(self, space: "Space", points: Points, centers: Centers) -> list[Row]:
        """The weight that `compress` keeps besides rivalled rows, in `gap_histogram`'s buckets."""
        return []


@dataclass(frozen=True)
class Space:
    """Runs a fit's statements on points whose coordinates are named `xs`."""

    engine: Engine
    metric: Metric
    rule: CenterRule
    xs: Sequence[str]
    tuning: Tuning

    @property
    def kernels(self) -> Kernels:
        """The backend's choice of kernels."""
        return self.engine.dialect.kernels(self.engine.dialect)

    @property
    def cheap_rows(self) -> int:
        """The rows whose scan costs about as much as one more statement."""
        own = self.tuning.cheap_rows
        return self.engine.dialect.cheap_rows if own is None else own

    def workload(self, points: Points, batch: Sequence[Centers], **how: bool) -> Workload:
        """Describe the scoring of these points. See `assign.workload` for `how`."""
        few_rows = points.rows <= self.cheap_rows
        return workload(self.engine.dialect, self.metric, batch, few_rows=few_rows, **how)

    def render(self, template: str, points: Points, **context: Any) -> str:
        """Fill a template that works on points."""
        shared = {"points": points.sql, "weighted": points.weighted, "xs": self.xs}
        return self.engine.dialect.render(template, **shared, **context)

    def keep(self, select: str) -> Points:
        """Store a query of weighted points in a scratch table."""
        table = self.engine.scratch(select)
        return Points(table.sql, table.rows)

    def assign(self, points: Points, centers: Centers, carry: Sequence[str] = ()) -> str:
        """The assignment SELECT for one fit, with the weights."""
        kernel = self.kernels.fastest(self.workload(points, [centers]))
        return assign(kernel, self.metric, points.sql, _with_weight(points, carry))

    def assign_with_rival(self, points: Points, centers: Centers, bound: Bound) -> str:
        """The same, with any second centre that is within the bound."""
        kernel = self.kernels.with_columns(self.workload(points, [centers]))
        return assign_with_rival(kernel, self.metric, points.sql, _with_weight(points), bound)

    def by_cluster(
        self,
        template: str,
        points: Points,
        batch: Sequence[Centers],
        measure: bool,
        carry: Sequence[str] = (),
        **context: Any,
    ) -> list[list[Row | None]]:
        """Assign the points, and run a template over them that gives rows (fit, cluster, ...).

        The result has the rest of the row for each fit and cluster, or None if there was none.
        """
        found: list[list[Row | None]] = [[None] * len(centers) for centers in batch]
        carry = _with_weight(points, carry)
        for fits in self.kernels.batches(batch, self.metric.power):
            assigned = assign(self.kernel(points, fits), self.metric, points.sql, carry, measure)
            shape = {"batch": len(fits) > 1, "measure": measure}
            places = list(fits)
            sql = self.render(template, points, assigned=assigned, **shape, **context)
            for row in self.engine.read(sql):
                found[places[row[0]]][row[1] - 1] = row[2:]
        return found

    def kernel(self, points: Points, fits: Fits) -> Kernel:
        """The kernel for the fits that share a statement."""
        joined = self.kernels.always_joins
        return self.kernels.fastest(self.workload(points, list(fits.values()), joined=joined))

    def moved(self, points: Points, earlier: Centers, later: Centers) -> float:
        """The weight of the points whose nearest centre differs between two sets of centres."""
        first = (
            f"(SELECT *, cluster AS earlier FROM ({self.assign(points, earlier)}) AS first_pass)"
        )
        second = self.assign(Points(first, points.rows, points.weighted), later, ["earlier"])
        return float(self.engine.value(self.render("moved", points, assigned=second)))

    def farthest(self, points: Points, centers: Centers, count: int) -> list[Center]:
        """Up to `count` distinct points that are not at a centre, the farthest from one first."""
        kernel = self.kernels.fastest(self.workload(points, [centers], distances=True))
        assigned = assign(kernel, self.metric, points.sql, _with_weight(points), measure=True)
        shape = {"count": count, "distinct": count > 1, "squared": self.metric.squared}
        sql = self.render("farthest", points, assigned=assigned, rounding=ROUNDING, **shape)
        return [row[:-1] for row in self.engine.read(sql) if row[-1] > 0]


def _with_weight(points: Points, carry: Sequence[str] = ()) -> Sequence[str]:
    return ["w", *carry] if points.weighted else carry
