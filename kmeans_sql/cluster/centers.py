"""The update step: where a cluster's centre goes. For k-means that is `Mean`."""

from collections.abc import Sequence

from kmeans_sql.backends.kernel import Center, Centers
from kmeans_sql.cluster.assign import Bound
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.cluster.space import CenterRule, ClusterStatistics, Space
from kmeans_sql.data.points import Points


class Mean(CenterRule):
    """The centre of k-means: the mean of a cluster's rows. Its SQL is `sql/update.sql`."""

    def can_compress(self, metric: Metric, measure: bool) -> bool:
        # Only Euclidean clusters are convex, so that a mean stays in the cluster of its rows.
        return metric.euclidean

    def compress(self, space: Space, points: Points, centers: Centers, bound: Bound) -> Points:
        assigned = space.assign_with_rival(points, centers, bound)
        return space.keep(space.render("compress", points, assigned=assigned))

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[ClusterStatistics]:
        return [
            ClusterStatistics(
                tuple(float(row[0]) if row else 0.0 for row in rows),
                tuple(space.metric.project(row[2:]) if row else None for row in rows),
                sum(float(row[1]) for row in rows if row),
            )
            for rows in space.by_cluster("update", points, batch, measure)
        ]


class MinkowskiMean(Mean):
    """Means under another distance. Clusters need not be convex, so compression is checked."""

    def can_compress(self, metric: Metric, measure: bool) -> bool:
        return not measure

    def compress(self, space: Space, points: Points, centers: Centers, bound: Bound) -> Points:
        assigned = space.assign_with_rival(points, centers, bound)
        columns = ", ".join(space.xs)
        compressed = space.keep(space.render("compress", points, assigned=assigned, homes=True))
        means = space.engine.read(
            f"SELECT home, {columns} FROM {compressed.sql} AS folded WHERE home IS NOT NULL"
        )
        if all(_gap(space.metric, centers, row[0] - 1, row[1:]) > bound.width for row in means):
            return compressed
        space.engine.drop_scratch(compressed.sql)
        weight = "w" if points.weighted else f"{space.engine.dialect.number(1)} AS w"
        return space.keep(f"SELECT {weight}, {columns} FROM {points.sql} AS points")


def _gap(metric: Metric, centers: Centers, home: int, point: Center) -> float:
    distances = [metric.between(point, center) for center in centers]
    own = distances.pop(home)
    return min(distances) - own
