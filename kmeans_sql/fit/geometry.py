"""Which distance goes with which centre."""

from dataclasses import replace

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.median import Median
from kmeans_sql.fit.medoid import Medoid
from kmeans_sql.fit.metric import Metric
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
    metric, xs = Metric.named(definition.metric), dataset.reader.xs
    center = definition.center or ("median" if metric.power == 1 else "mean")
    rule: CenterRule = Mean()
    if center != "mean" and not metric.unit_length:
        metric = Unsquared(metric.power)
        # On one axis, every distance is the Manhattan one.
        rule = Median() if center == "median" or metric.power == 1 or len(xs) == 1 else Weiszfeld()
    return Space(dataset.engine, metric, Medoid(rule) if center == "medoid" else rule, xs)


def stand_in(space: Space) -> Space:
    """A geometry with much the same clusters, in which a search for a start is cheap."""
    return replace(space, rule=space.rule.anchor if isinstance(space.rule, Medoid) else space.rule)
