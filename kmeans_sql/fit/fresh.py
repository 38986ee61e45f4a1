"""How much better a fit from scratch would be than given centres."""

from kmeans_sql.data.points import Points
from kmeans_sql.fit.effort import Effort
from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.geometry import stand_in
from kmeans_sql.fit.lloyd import Stop, converge
from kmeans_sql.fit.metric import Centers
from kmeans_sql.fit.search import breathe
from kmeans_sql.fit.space import Space

#: A fresh fit is clearly better if it would lower the SSE by this fraction.
CLEAR_GAIN = 0.05
MAX_TRIES = 8


def fresh_gain(fitting: Fitting, centers: Centers) -> float:
    """The fraction of the cost that other centres would save.

    Centres that have followed the rows for long get stuck: two share a cluster and one spans
    two. One round of splits and merges shows that, for much less than a whole search costs.
    """
    space, small, k = fitting.space, fitting.summary.small, len(centers)
    if k == 1:
        return 0.0
    tries = max(Effort(max_fits=MAX_TRIES).fits(space, small, k), 2)
    fits = breathe(
        stand_in(space), small, [centers] * tries, [max(k // 3, 1)] * tries, fitting.chance
    )
    best = min(fits, key=lambda fit: fit.cost).following
    # A mean that stands in for a medoid would look better than any medoid can be.
    (rival,) = converge(space, small, [best], Stop(0))
    middle, exact = fitting.summary.middle, fitting.summary.exact
    gain = _gain(space, middle, centers, rival.following)
    if gain >= CLEAR_GAIN and middle is not exact:
        # A sample flatters the centres that were found on it.
        return _gain(space, exact, centers, rival.following)
    return gain


def _gain(space: Space, points: Points, centers: Centers, rival: Centers) -> float:
    kept, found = space.rule.update(space, points, [centers, rival], True)
    # A cost that is no more than rounding error cannot be lowered.
    noise = 1e-12 * sum(kept.weights) * max(x * x for center in centers for x in center)
    return max(1 - max(found.cost, 0) / kept.cost, 0.0) if kept.cost > noise else 0.0
