"""How well clusters stand apart: the silhouette, which compares every pair of points."""

from collections.abc import Sequence

from kmeans_sql.analysis.probe import Probe
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.space import Space


def silhouettes(space: Space, probe: Probe, batch: Sequence[Centers]) -> list[float | None]:
    """The mean silhouette of each fit. The distances are computed once for all of them."""
    engine = space.engine
    assignments = [space.assign(probe.points, centers, ["id"]) for centers in batch]
    labelled = space.keep(space.render("analysis/labels", probe.points, assignments=assignments))
    distance = space.metric.published(
        engine.dialect, [f"a.{x}" for x in space.xs], [f"b.{x}" for x in space.xs]
    )
    pairs = space.keep(space.render("analysis/pairs", labelled, fits=len(batch), distance=distance))
    scores = [
        engine.value(space.render("analysis/silhouette", pairs, fit=fit, unit=probe.unit))
        if len(centers) > 1
        else None
        for fit, centers in enumerate(batch, 1)
    ]
    engine.drop_scratch(pairs.sql)
    return scores
