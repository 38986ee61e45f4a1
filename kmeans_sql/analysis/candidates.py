"""A fit for each k that is being considered, measured on all rows."""

from copy import copy
from dataclasses import replace

from kmeans_sql.analysis.partition import Partition
from kmeans_sql.analysis.probe import own_chance
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.lloyd import Stop, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.summary import Summary, sample

#: Up to so many points, each k is fitted just as `run` would. More are fitted on a sample.
MAX_EXACT = 20_000
REFINE = Stop(10, 5e-4)


class Candidates:
    def __init__(self, fitting: Fitting) -> None:
        self.fitting = fitting
        self.centers: dict[int, Centers] = {}
        self.partitions: dict[int, Partition] = {}
        self.unsettled: set[int] = set()
        dataset, space, summary = fitting.dataset, fitting.space, fitting.summary
        #: The points that the fits end on.
        self.points = summary.exact
        if summary.exact.rows > MAX_EXACT:
            pool = summary.middle if summary.middle.rows > MAX_EXACT else summary.exact
            chance = own_chance(fitting, "candidates")
            self.points = space.keep(sample(dataset, space, pool, MAX_EXACT, chance))

    @property
    def sampled(self) -> bool:
        return self.points is not self.fitting.summary.exact

    def add(self, k: int) -> None:
        if k not in self.centers:
            space = self.fitting.space
            space.engine.progress(f"Trying k = {k}")
            self.centers[k] = self._fit(k)
            self.partitions[k] = Partition.measure(
                space, self.fitting.summary.exact, self.centers[k]
            )

    def _fit(self, k: int) -> Centers:
        # With a chance of its own, a fit does not depend on which others are tried.
        fitting = replace(self.fitting, chance=copy(self.fitting.chance))
        if not self.sampled:
            fit = fitting.finish(fitting.start(k))
            if fit.state in ("limit", "cycle"):
                self.unsettled.add(k)
            return fit.centers
        small = fitting.summary.small
        start = replace(fitting, summary=Summary(small, small, self.points)).start(k)
        return converge(fitting.space, self.points, [start.centers], REFINE)[0].following
