"""A bounded sample of clustered rows in which every cluster shows, and its quality scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import Engine
from kmeans_sql.backends.kernel import Center
from kmeans_sql.choose_k.scores import Partition, Probe, silhouettes
from kmeans_sql.cluster.centers import Mean
from kmeans_sql.cluster.space import Space
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.data.features import Feature, axes_of
from kmeans_sql.data.points import Reader, Rng
from kmeans_sql.model import Model
from kmeans_sql.names import numbered

#: The rows of a sample. Clusters share them by size, but none gets fewer than the minimum.
ROWS = 2_000
MIN_CLUSTER_ROWS = 30
#: A wide table gives fewer rows, so that they hold no more values than this.
MAX_VALUES = 100_000
#: Every pair of points is compared, so an estimate uses about this many.
POINTS = 1_000


@dataclass(frozen=True)
class Group:
    """One cluster in scaled units: distinct points, and the rows that each stands for."""

    size: int
    center: Center
    points: Sequence[Center]
    weights: Sequence[float]


@dataclass(frozen=True)
class Sample:
    """Some points of every cluster, to draw and to score."""

    features: Sequence[Feature]
    #: From cluster 1 to cluster k.
    groups: Sequence[Group]
    #: In the largest cluster, one row in so many was drawn.
    stride: float

    @property
    def whole(self) -> bool:
        """Whether the sample holds every row."""
        return self.stride == 1

    @property
    def rows(self) -> int:
        """The rows that the sample stands for."""
        return sum(group.size for group in self.groups)


def read_scored(dialect: Dialect, relation: str, model: Model, names: Mapping[str, str]) -> Reader:
    """A reader of the rows that have a cluster. `names` are the features' columns there."""
    features = [replace(feature, column=names[feature.column]) for feature in model.features]
    clustered = f"(SELECT * FROM {relation} AS scored WHERE cluster_id IS NOT NULL)"
    return Reader(dialect, clustered, features, complete=model.definition.missing != "mean")


def sample_model(engine: Engine, reader: Reader, model: Model, sizes: Sequence[int]) -> Sample:
    """Sample the rows of `read_scored`."""
    assigned = replace(reader, lazy=True).points({"cluster": "source.cluster_id"})
    centers = [model.point(cluster_id) for cluster_id in range(1, model.k + 1)]
    rows = min(ROWS, MAX_VALUES // len(reader.xs))
    sample = take_sample(engine, assigned, model.features, centers, sizes, rows)
    if model.metric.unit_length:
        return replace(sample, groups=[_among_its_rows(group) for group in sample.groups])
    return sample


def take_sample(
    engine: Engine,
    assigned: str,
    features: Sequence[Feature],
    centers: Sequence[Center],
    sizes: Sequence[int],
    rows: int,
) -> Sample:
    """Sample a relation of points with `h` and `cluster`, whose sizes are known."""
    share = rows / sum(sizes)
    chances = [min(1.0, max(share, MIN_CLUSTER_ROWS / max(size, 1))) for size in sizes]

    def draw(chances: list[float], grouped: bool) -> list[dict[Center, float]]:
        sql = engine.dialect.render(
            "reports/sample",
            assigned=assigned,
            xs=numbered("x", len(axes_of(features))),
            chances=[engine.dialect.number(chance) for chance in chances],
            grouped=grouped,
            limit=2 * (rows + MIN_CLUSTER_ROWS * len(sizes)),
            **Rng(0).hash_arguments(),
        )
        found: list[dict[Center, float]] = [{} for _ in sizes]
        for cluster, copies, *point in engine.read(sql):
            each = 1 / chances[cluster - 1]
            found[cluster - 1][tuple(point)] = max(copies, each) if grouped else copies * each
        return found

    drawn = draw(chances, grouped=False)
    # A hash takes all of a point's copies or none, so a cluster of few points can go missing.
    again = [0.0 if _is_fair(*c) else c[2] for c in zip(drawn, sizes, chances, strict=True)]
    if any(again):
        drawn = [new or old for new, old in zip(draw(again, grouped=True), drawn, strict=True)]
    groups = [
        Group(size, center, list(points), list(points.values()))
        for size, center, points in zip(sizes, centers, drawn, strict=True)
    ]
    return Sample(features, groups, 1 / min(chances))


def _is_fair(drawn: Mapping[Center, float], size: int, chance: float) -> bool:
    """Whether the points are about as many as expected, and stand for about all the rows."""
    if chance == 1:
        return True
    expected = size * chance
    error = abs(sum(drawn.values()) / size - 1)
    return len(drawn) > expected / 3 and error < 4 / math.sqrt(expected)


def _among_its_rows(group: Group) -> Group:
    """Place a cosine centre, which is only a direction, as far out as its rows are."""
    lengths = [math.hypot(*point) for point in group.points]
    length = fmean(lengths, group.weights) if lengths else 1.0
    return replace(group, center=tuple(length * x for x in group.center))


@dataclass(frozen=True)
class Scores:
    """The silhouette and the Davies-Bouldin index. Both are None for one cluster."""

    silhouette: float | None
    davies_bouldin: float | None
    sampled: bool


def score_sample(engine: Engine, model: Model, sample: Sample) -> Scores:
    """Score a sample. That is exact for a small table, whose sample holds every row."""
    drawn = sum(len(group.points) for group in sample.groups)
    exact = sample.whole and drawn <= ROWS
    part = 1.0 if exact else min(1.0, POINTS / drawn)
    rows: list[list[float]] = []
    for group in sample.groups:
        weights = group.weights[: max(2, math.ceil(part * len(group.points)))]
        factor = group.size / (sum(weights) or 1)
        for point, weight in zip(group.points, weights, strict=False):
            rows.append([len(rows) + 1, weight * factor, *model.metric.project(point)])
    xs = numbered("x", len(model.centers[0]))
    dialect = engine.dialect
    types = {"id": "INTEGER", **dict.fromkeys(["w", *xs], dialect.float_type)}
    space = Space(engine, model.metric, Mean(), xs, Tuning())
    points = space.keep(dialect.render("typed_rows", types=types, rows=rows))
    probe = Probe(points) if exact else Probe(points, True, 2 * sample.stride / part)
    (silhouette,) = silhouettes(space, probe, [model.centers])
    partition = Partition.measure(space, points, model.centers)
    return Scores(silhouette, partition.davies_bouldin(model.metric), not exact)
