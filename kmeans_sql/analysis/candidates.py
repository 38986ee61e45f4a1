"""A fit for each k that is being considered, and its measurements."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kmeans_sql.analysis.partition import Partition
from kmeans_sql.analysis.probe import own_chance
from kmeans_sql.data.points import Points
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.lloyd import Stop, converge
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.summary import Summary, sample

#: Up to so many points, each k is fitted on all of them. More are fitted on as many.
MAX_EXACT = 20_000
#: Up to so many points are all measured. More are measured on a sample of the second size.
MAX_MEASURED, MEASURED_SAMPLE = 200_000, 100_000
REFINE = Stop(10, 5e-4)


class Candidates:
    def __init__(self, fitting: Fitting) -> None:
        self.fitting = fitting
        self.centers: dict[int, Centers] = {}
        self.partitions: dict[int, Partition] = {}
        self.unsettled: set[int] = set()
        #: The points that the fits end on, and those that their scores come from.
        self.fitted = self._at_most(MAX_EXACT, MAX_EXACT)
        self.measured = self._at_most(MAX_MEASURED, MEASURED_SAMPLE)

    def add(self, ks: Iterable[int]) -> None:
        space, census = self.fitting.space, self.fitting.dataset.census
        new = [k for k in ks if k not in self.centers]
        for k, centers in zip(new, self._fit(new) if new else [], strict=True):
            space.engine.progress(f"Trying k = {k}")
            self.centers[k] = centers
            partition = Partition.measure(space, self.measured, centers)
            # Weights that are shares of one do not make the observations fewer.
            self.partitions[k] = replace(partition, rows=max(census.weight, census.point_rows))

    def _at_most(self, limit: int, size: int) -> Points:
        """All points, or about `size` if they are more than the limit."""
        dataset, space, summary = self.fitting.dataset, self.fitting.space, self.fitting.summary
        if summary.exact.rows <= limit:
            return summary.exact
        pool = summary.middle if summary.middle.rows > size else summary.exact
        return space.keep(sample(dataset, space, pool, size, own_chance(self.fitting, f"{size}")))

    def _fit(self, ks: Sequence[int]) -> list[Centers]:
        fitting, small = self.fitting, self.fitting.summary.small
        if self.fitted is not fitting.summary.exact:
            starts = replace(fitting, summary=Summary(small, small, self.fitted)).starts(ks)
            stop = replace(REFINE, momentum=isinstance(fitting.space.rule, Mean))
            fits = converge(fitting.space, self.fitted, [start.centers for start in starts], stop)
            return [fit.following for fit in fits]
        fits = list(map(fitting.finish, fitting.starts(ks)))
        self.unsettled |= {len(fit.centers) for fit in fits if fit.state in ("limit", "cycle")}
        return [fit.centers for fit in fits]
