"""How much better a fit from scratch would be than given centres."""

from dataclasses import replace

from kmeans_sql.fit.fitting import Fitting
from kmeans_sql.fit.metric import Centers


def fresh_gain(fitting: Fitting, centers: Centers) -> float:
    """The fraction of the cost that the automatic start would save, measured on a sample."""
    automatic = replace(fitting.definition, centers=(), init="auto", restarts=None)
    fresh = replace(fitting, definition=automatic).start(len(centers)).centers
    space = fitting.space
    kept, found = space.rule.update(space, fitting.summary.middle, [centers, fresh], True)
    # A cost that is no more than rounding error cannot be lowered.
    noise = 1e-12 * sum(kept.weights) * max(x * x for center in centers for x in center)
    return max(1 - max(found.cost, 0) / kept.cost, 0.0) if kept.cost > noise else 0.0
