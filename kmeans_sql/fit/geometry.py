"""Which distance goes with which centre."""

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.metric import Metric
from kmeans_sql.fit.space import Space
from kmeans_sql.options import Definition


def space_for(dataset: Dataset, definition: Definition) -> Space:
    return Space(dataset.engine, Metric.named(definition.metric), Mean(), dataset.reader.xs)
