"""How far centres may move before a row that a fold collapsed can change cluster."""

from dataclasses import dataclass

from kmeans_sql.fit.metric import Centers, Metric


@dataclass(frozen=True)
class Margin:
    """Any two centres may together move by `width`, times the mean of their `paces` if given."""

    width: float
    paces: tuple[float, ...] = ()

    @property
    def allowances(self) -> list[float]:
        """Each centre's part of the margin, unless they are all the same."""
        return [self.width * pace / 2 for pace in self.paces]

    def holds(self, metric: Metric, before: Centers, after: Centers) -> bool:
        moves = zip(before, after, self.allowances or [self.width / 2] * len(before), strict=True)
        return sum(sorted(metric.between(a, b) - allowed for a, b, allowed in moves)[-2:]) < 0
