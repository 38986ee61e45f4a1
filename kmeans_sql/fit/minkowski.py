"""Means under a distance that is not the Euclidean one."""

from kmeans_sql.data.points import Points
from kmeans_sql.fit.margin import Margin
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.metric import Center, Centers, Metric
from kmeans_sql.fit.space import Space


class MinkowskiMean(Mean):
    """Its clusters need not be convex, so a fold checks that each mean stays with its rows."""

    def folds(self, metric: Metric, measure: bool) -> bool:
        return not measure

    def fold(self, space: Space, points: Points, centers: Centers, margin: Margin) -> Points:
        assigned, columns = space.assign(points, centers, margin=margin), ", ".join(space.xs)
        folded = space.keep(space.render("fold", points, assigned=assigned, homes=True))
        means = space.engine.query(
            f"SELECT home, {columns} FROM {folded.sql} AS folded WHERE home IS NOT NULL"
        )
        if all(_margin(space.metric, centers, row[0] - 1, row[1:]) > margin.width for row in means):
            return folded
        space.engine.drop_scratch(folded.sql)
        weight = "w" if points.weighted else f"{space.engine.dialect.number(1)} AS w"
        return space.keep(f"SELECT {weight}, {columns} FROM {points.sql} AS points")


def _margin(metric: Metric, centers: Centers, home: int, point: Center) -> float:
    distances = [metric.between(point, center) for center in centers]
    own = distances.pop(home)
    return min(distances) - own
