"""From the fits on the summary to one start that is close to where all rows will take it."""

import math
from collections.abc import Sequence

from kmeans_sql.fit.lloyd import Fit, Stop, best_first, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.outlook import paces
from kmeans_sql.fit.space import Space
from kmeans_sql.fit.summary import Summary

#: Two centres move, and where clusters overlap a misplaced mean drags rows along with it.
AMPLIFICATION = 2.5


def refine(space: Space, summary: Summary, ranked: Sequence[Fit]) -> tuple[Centers, float]:
    """The start, and how far its centres are expected to move on all rows."""
    radius, k = space.metric.radius(ranked[0].cost, ranked[0].weights), len(ranked[0].centers)
    small, middle, centers = summary.small, summary.middle, ranked[0].following
    # A sample misplaces a mean by the radius over the root of the cluster's rows.
    expected = 2 * AMPLIFICATION * radius * math.sqrt(k / max(small.rows, 1))
    if middle is small:
        return centers, expected
    if len(rivals := _rivals(ranked, radius)) > 1:
        centers = best_first(converge(space, middle, rivals, Stop(0, measure=True)))[0].following
    error = radius * math.sqrt(k / middle.rows)
    stop = Stop(60, precision=error / 6, momentum=True)
    (fit,) = converge(space, middle, [centers], stop, probe=small)
    # So the move from the summary to this sample also foretells the next one.
    moved = space.metric.movement(centers, fit.following, paces(space, small, centers))
    seen = moved * math.sqrt(small.rows / middle.rows)
    return fit.following, AMPLIFICATION * math.sqrt(error * max(seen, error))


def _rivals(ranked: Sequence[Fit], radius: float) -> list[Centers]:
    """The best fit, and unlike ones that the summary is too small to tell from it."""
    rivals = [ranked[0].following]
    for fit in ranked[1:]:
        unlike = (
            any(min(math.dist(a, b) for b in rival) > radius / 2 for a in fit.following)
            for rival in rivals
        )
        if len(rivals) < 3 and fit.cost <= 1.02 * ranked[0].cost and all(unlike):
            rivals.append(fit.following)
    return rivals
