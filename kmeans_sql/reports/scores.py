"""The silhouette and the Davies-Bouldin index of a sample, computed in the database."""

import math
from dataclasses import dataclass

from kmeans_sql.analysis.partition import Partition
from kmeans_sql.analysis.probe import Probe
from kmeans_sql.analysis.quality import silhouettes
from kmeans_sql.engines.base import Engine
from kmeans_sql.fit.mean import Mean
from kmeans_sql.fit.space import Space
from kmeans_sql.model import Model
from kmeans_sql.names import numbered
from kmeans_sql.reports.sample import ROWS, Sample

#: Every pair of points is compared, so an estimate uses about this many.
POINTS = 1_000


@dataclass(frozen=True)
class Scores:
    """Both scores are None for one cluster."""

    silhouette: float | None
    davies_bouldin: float | None
    sampled: bool


def score_sample(engine: Engine, model: Model, sample: Sample) -> Scores:
    """Exact for a small table, whose sample holds every row."""
    drawn = sum(len(group.points) for group in sample.groups)
    exact = sample.whole and drawn <= ROWS
    part = 1.0 if exact else min(1.0, POINTS / drawn)
    rows: list[list[float]] = []
    for group in sample.groups:
        weights = group.weights[: max(2, math.ceil(part * len(group.points)))]
        factor = group.size / (sum(weights) or 1)
        for point, weight in zip(group.points, weights, strict=False):
            rows.append([len(rows) + 1, weight * factor, *model.metric.project(point)])
    xs, dialect = numbered("x", len(model.centers[0])), engine.dialect
    types = {"id": "INTEGER", **dict.fromkeys(["w", *xs], dialect.float_type)}
    space = Space(engine, model.metric, Mean(), xs)
    points = space.keep(dialect.render("typed_rows", types=types, rows=rows))
    probe = Probe(points) if exact else Probe(points, True, 2 * sample.stride / part)
    (silhouette,) = silhouettes(space, probe, [model.centers])
    partition = Partition.measure(space, points, model.centers)
    return Scores(silhouette, partition.davies_bouldin(model.metric), not exact)
