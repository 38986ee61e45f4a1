"""Which distance goes with which centre."""

from collections.abc import Sequence
from dataclasses import replace

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import Category, Feature, axes_of
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.median import Median
from kmeans_sql.fit.medoid import Medoid
from kmeans_sql.fit.metric import Metric
from kmeans_sql.fit.minkowski import MinkowskiMean
from kmeans_sql.fit.mode import MedianAndMode
from kmeans_sql.fit.space import CenterRule, Space
from kmeans_sql.fit.weiszfeld import Weiszfeld
from kmeans_sql.options import Definition


class Unsquared(Metric):
    """The same distance for medians and medoids, which lower the plain sum of distances."""

    @property
    def euclidean(self) -> bool:
        # The shortcuts for Euclidean scores give their squares.
        return False

    @property
    def squared(self) -> bool:
        return False


def space_for(dataset: Dataset, definition: Definition) -> Space:
    metric = Metric.named(definition.metric)
    center = definition.center or ("median" if metric.power == 1 else "mean")
    if center != "mean" and not metric.unit_length:
        metric = Unsquared(metric.power)
    rule = RULES[center](metric, dataset.features)
    return Space(dataset.engine, metric, rule, dataset.reader.xs)


def stand_in(space: Space) -> Space:
    """A geometry with much the same clusters, in which a search for a start is cheap."""
    return replace(space, rule=space.rule.anchor if isinstance(space.rule, Medoid) else space.rule)


def _mean(metric: Metric, features: Sequence[Feature]) -> CenterRule:
    return Mean() if metric.euclidean else MinkowskiMean()


def _median(metric: Metric, features: Sequence[Feature]) -> CenterRule:
    mixed = any(isinstance(feature, Category) for feature in features)
    return MedianAndMode(features) if mixed else Median()


def _medoid(metric: Metric, features: Sequence[Feature]) -> CenterRule:
    if metric.unit_length:
        return Medoid(Mean())
    # On one axis, every distance is the Manhattan one.
    return Medoid(Median() if metric.power == 1 or len(axes_of(features)) == 1 else Weiszfeld())


RULES = {"mean": _mean, "median": _median, "medoid": _medoid}
