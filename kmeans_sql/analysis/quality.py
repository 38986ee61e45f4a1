"""How well clusters stand apart: the silhouette, which compares every pair of points."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_sql.analysis.partition import Partition
from kmeans_sql.analysis.probe import Probe
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.space import Space
from kmeans_sql.model import Model


@dataclass(frozen=True)
class Quality:
    """Both are None for one cluster."""

    silhouette: float | None
    davies_bouldin: float | None


def quality(dataset: Dataset, model: Model) -> Quality:
    """A model's scores on these rows. The silhouette of many rows is that of a bounded sample."""
    fitting = Fitting.begin(dataset, model.definition, 1)
    (silhouette,) = silhouettes(fitting.space, Probe.of(fitting, fitting.chance), [model.centers])
    partition = Partition.measure(fitting.space, fitting.summary.exact, model.centers)
    return Quality(silhouette, partition.davies_bouldin(model.metric))


def silhouettes(space: Space, probe: Probe, batch: Sequence[Centers]) -> list[float | None]:
    """The mean silhouette of each fit. The distances are computed once for all of them."""
    engine = space.engine
    assignments = [space.assign(probe.points, [centers], ["id"]) for centers in batch]
    labelled = space.keep(space.render("analysis/labels", probe.points, assignments=assignments))
    distance = space.metric.published(
        engine.dialect, [f"a.{x}" for x in space.xs], [f"b.{x}" for x in space.xs]
    )
    pairs = space.keep(space.render("analysis/pairs", labelled, fits=len(batch), distance=distance))
    scores = [
        float(engine.value(space.render("analysis/silhouette", pairs, fit=fit, unit=probe.unit)))
        if len(centers) > 1
        else None
        for fit, centers in enumerate(batch, 1)
    ]
    engine.drop_scratch(pairs.sql)
    return scores
