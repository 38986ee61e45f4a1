"""Where a fit starts."""

from dataclasses import dataclass
from math import inf

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import to_point
from kmeans_sql.fit.chance import Chance
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.search import search
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.summary import Summary
from kmeans_sql.options import Definition


@dataclass(frozen=True)
class Start:
    centers: Centers
    #: How far the centres are expected to move, if that is known.
    expected: float = inf


def choose_start(
    dataset: Dataset, space: Space, summary: Summary, definition: Definition, k: int, chance: Chance
) -> Start:
    """The start that the definition asks for."""
    if definition.centers:
        points = (to_point(dataset.features, center) for center in definition.centers)
        return Start(tuple(map(space.metric.project, points)))
    return Start(*search(space, summary, k, definition.restarts, chance))
