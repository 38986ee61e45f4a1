"""The base of a centre rule for which no few rows can stand in for many."""

from kmeans_sql.data.points import Points
from kmeans_sql.engines.base import Row
from kmeans_sql.fit.margin import Margin
from kmeans_sql.fit.metric import Centers, Metric
from kmeans_sql.fit.space import Space


class Unfolded:
    def folds(self, metric: Metric, measure: bool) -> bool:
        return False

    def also_kept(self, space: Space, points: Points, centers: Centers) -> list[Row]:
        return []

    def fold(self, space: Space, points: Points, centers: Centers, margin: Margin) -> Points:
        raise TypeError(f"{type(self).__name__} does not fold")
