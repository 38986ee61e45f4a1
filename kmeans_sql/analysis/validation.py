"""Cross-validation: the error of rows that had no say in the centres."""

from collections.abc import Mapping

from kmeans_sql.analysis.probe import Probe
from kmeans_sql.analysis.trials import Trials
from kmeans_sql.data.points import Points
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.space import Space

FOLDS = 5


def held_out_errors(space: Space, probe: Probe, fits: Mapping[int, Centers]) -> dict[int, float]:
    """The mean squared distance of a held-out point to its nearest centre, for each k.

    Every fold starts from the fit on all rows, so that luck in the starts is no part of the
    comparison. A k with more clusters than a fold leaves points has no score.
    """
    rows = probe.points.rows
    folds = min(FOLDS, rows)
    trials = [(k, fold) for k in fits if k <= rows * (folds - 1) // folds for fold in range(folds)]
    points = Points(f"(SELECT *, id % {folds} AS part FROM {probe.points.sql} AS probe)", rows)
    parts = [fold for _, fold in trials]
    if not trials:
        return {}
    trained = Trials.on(space, "<>").settle(points, parts, [fits[k] for k, _ in trials])
    tallies = Trials.on(space).tally(points, parts, trained)
    weight = sum(sum(tally.weights) for tally in tallies[:folds])
    errors = dict.fromkeys((k for k, _ in trials), 0.0)
    for (k, _), tally in zip(trials, tallies, strict=True):
        errors[k] += max(tally.cost, 0) / weight
    return errors
