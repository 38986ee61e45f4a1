"""Many small fits at once, each on its own part of one relation.

The gap statistic and cross-validation need a fit for every k on every reference set or fold.
One statement advances them all, where a statement for each would cost more than their scans.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kmeans_sql.backends.kernel import Centers, Fits, Kernel
from kmeans_sql.choose_k.scores import Probe
from kmeans_sql.cluster.centers import Mean
from kmeans_sql.cluster.lloyd import Stop, iterate
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.cluster.space import ClusterStatistics, Space
from kmeans_sql.data.points import Points

STOP = Stop(6, 2e-3)
FOLDS = 5


@dataclass(frozen=True)
class Trials(Space):
    """Euclidean means on points that have a column `part`."""

    #: How a point's part must compare with a fit's, for the point to be one of that fit's.
    relation: str = "="
    #: The part of each fit in the batch at hand.
    parts: list[int] = field(default_factory=list)

    @classmethod
    def on(cls, space: Space, relation: str = "=") -> Self:
        """Trials on a relation, with the engine and the coordinates of a space."""
        return cls(space.engine, Metric(), Mean(), space.xs, space.tuning, relation)

    def measure(
        self, points: Points, parts: Sequence[int], batch: Sequence[Centers]
    ) -> list[ClusterStatistics]:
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
        return [fit.next_centers for fit in fits]

    def kernel(self, points: Points, fits: Fits) -> Kernel:
        kernel = self.kernels.fastest(self.workload(points, list(fits.values()), joined=True))
        own = self.engine.dialect.macro("pick", "fit + 1", [self.parts[index] for index in fits])
        # The table ends the FROM clause, so its condition applies before any score is computed.
        return replace(kernel, table=f"{kernel.table}\nWHERE part {self.relation} {own}")

    def moved(self, points: Points, earlier: Centers, later: Centers) -> float:
        """Centres that agree to nine digits are settled enough for a comparison."""
        return 0


def held_out_errors(space: Space, probe: Probe, fits: Mapping[int, Centers]) -> dict[int, float]:
    """The mean squared distance of a held-out point to its nearest centre, for each k.

    Every fold starts from the fit on all rows, so that luck in the starts is no part of the
    comparison. A k with more clusters than a fold leaves points has no score.
    """
    rows = probe.points.rows
    folds = min(FOLDS, rows)
    trials = [(k, fold) for k in fits if k <= rows * (folds - 1) // folds for fold in range(folds)]
    points = Points(f"(SELECT *, id % {folds} AS part FROM {probe.points.sql} AS probe)", rows)
    parts = [fold for _, fold in trials]
    if not trials:
        return {}
    trained = Trials.on(space, "<>").settle(points, parts, [fits[k] for k, _ in trials])
    all_stats = Trials.on(space).measure(points, parts, trained)
    weight = sum(sum(stats.weights) for stats in all_stats[:folds])
    errors = dict.fromkeys((k for k, _ in trials), 0.0)
    for (k, _), stats in zip(trials, all_stats, strict=True):
        errors[k] += max(stats.cost, 0) / weight
    return errors
