"""Moving the origin to where a fit needs its digits.

Distances are tied when they agree to a fraction of the coordinates' size. So clusters that lie
close together and far from the origin, as timestamps do beside one zero, cannot be told apart.
"""

import math
from dataclasses import replace

from kmeans_sql.data.dataset import Dataset
from kmeans_sql.data.features import TINY, axes_of, with_axes
from kmeans_sql.fit.metric import Center, Centers

#: A centre is crowded if the origin is this many times as far from it as its neighbour is.
CROWDED = 1e7


def moved_origin(dataset: Dataset, centers: Centers) -> Dataset | None:
    """The dataset measured from its most crowded centre, if that gains precision."""
    different = list(dict.fromkeys(centers))
    if dataset.reader.unit_length or len(different) == 1:
        return None
    gaps = {a: min(math.dist(a, b) for b in different if b is not a) for a in different}

    def crowding(origin: Center) -> tuple[float, Center]:
        return max((math.dist(center, origin) / gap, center) for center, gap in gaps.items())

    now, crowded = crowding((0.0,) * len(centers[0]))
    if now < CROWDED or crowding(crowded)[0] > now / 10:
        return None
    axes = zip(axes_of(dataset.features), crowded, strict=True)
    shifted = (replace(axis, shift=axis.value(x) or TINY) for axis, x in axes)
    return dataset.with_features(with_axes(dataset.features, shifted))
