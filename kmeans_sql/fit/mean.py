"""The usual centre: the mean of a cluster's rows."""

from collections.abc import Sequence

from kmeans_sql.data.points import Points
from kmeans_sql.engines.base import Row
from kmeans_sql.fit.margin import Margin
from kmeans_sql.fit.metric import Centers, Metric
from kmeans_sql.fit.space import Space, Tally


class Mean:
    def folds(self, metric: Metric, measure: bool) -> bool:
        # Only Euclidean clusters are convex, so that a mean stays in the cluster of its rows.
        return metric.euclidean

    def fold(self, space: Space, points: Points, centers: Centers, margin: Margin) -> Points:
        assigned = space.assign(points, centers, margin=margin)
        return space.keep(space.render("fold", points, assigned=assigned))

    def also_kept(self, space: Space, points: Points, centers: Centers) -> list[Row]:
        return []

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        return [
            Tally(
                tuple(float(row[0]) if row else 0.0 for row in rows),
                tuple(space.metric.project(row[2:]) if row else None for row in rows),
                sum(float(row[1]) for row in rows if row),
            )
            for rows in space.by_cluster("update", points, batch, measure)
        ]
