"""Medians beside categories, whose centre is the commonest one.

The median of one-hot axes is 0 on all of them unless one category has a majority, so it would name
no category. Of the places that do name one, the commonest is nearest to the cluster's rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeans_sql.data.features import Category, Feature, unscaled
from kmeans_sql.data.points import Points
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.median import Median
from kmeans_sql.fit.metric import Center, Centers
from kmeans_sql.fit.space import Space, Tally
from kmeans_sql.fit.unfolded import Unfolded


@dataclass(frozen=True)
class MedianAndMode(Unfolded):
    features: Sequence[Feature]

    def update(
        self, space: Space, points: Points, batch: Sequence[Centers], measure: bool
    ) -> list[Tally]:
        medians = Median().update(space, points, batch, measure)
        tallies = []
        for tally, means in zip(medians, Mean().update(space, points, batch, False), strict=True):
            pairs = zip(tally.centers, means.centers, strict=True)
            centers = (median and mean and self._center(median, mean) for median, mean in pairs)
            tallies.append(replace(tally, centers=tuple(centers)))
        return tallies

    def _center(self, median: Center, mean: Center) -> Center:
        center: list[float] = []
        for feature, shares in zip(self.features, unscaled(self.features, mean), strict=True):
            if isinstance(feature, Category):
                commonest = feature.encode(feature.decode(shares))
                center += (a.coordinate(v) for a, v in zip(feature.axes, commonest, strict=True))
            else:
                center.append(median[len(center)])
        return tuple(center)
