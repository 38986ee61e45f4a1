"""Names for segments, such as "Dormant high value", from where their centres lie."""

import re
from dataclasses import replace

from kmeans_sql.data.features import axes_of, unscaled
from kmeans_sql.model import Model
from kmeans_sql.results.describe import offsets_of

#: A centre is high or low this many deviations from the mean of all customers.
NOTABLE = 0.4
#: Days. Recencies are compared after adding the first, so that 1 and 3 days are not far apart.
GRACE, YEAR = 7, 365
#: What tells two segments of one name apart: the lower and the higher on each column.
_CONTRASTS = (
    ("more recent", "less recent"),
    ("fewer orders", "more orders"),
    ("lower spend", "higher spend"),
)
_AUTOMATIC = re.compile(r"Cluster \d+|(Active|Lapsing|Dormant) (high|mid|low) value( \(.*\))?")


def name_segments(model: Model) -> Model:
    """The model with its segments named. A label that a user chose stays."""
    if model.definition.labels:
        return model
    axes, ids = axes_of(model.features), range(1, model.k + 1)
    centers = [[value for (value,) in unscaled(model.features, model.point(i))] for i in ids]
    offsets = [offsets_of(center, axes) for center in centers]
    names = segment_names([center[0] for center in centers], offsets)
    pairs = zip(names, model.labels, strict=True)
    return replace(model, labels=tuple(n if _AUTOMATIC.fullmatch(old) else old for n, old in pairs))


def segment_names(days: list[float], offsets: list[list[float]]) -> list[str]:
    """From each centre's recency, and its three offsets from the mean in deviations."""
    plain = [
        f"{_activity(own, offset[0], days)} {_value(offset[2])} value"
        for own, offset in zip(days, offsets, strict=True)
    ]
    names = list(plain)
    for name in set(plain):
        alike = [i for i, other in enumerate(plain) if other == name]
        if len(alike) == 2:
            gaps = [b - a for a, b in zip(offsets[alike[0]], offsets[alike[1]], strict=True)]
            gap, words = max(zip(gaps, _CONTRASTS, strict=True), key=lambda pair: abs(pair[0]))
            for i, word in zip(alike, words if gap > 0 else words[::-1], strict=True):
                names[i] = f"{name} ({word})"
        elif len(alike) > 2:
            for place, i in enumerate(alike, 1):
                names[i] = f"{name} ({place})"
    return names


def _activity(own: float, offset: float, days: list[float]) -> str:
    ratio = (own + GRACE) / (min(days) + GRACE)
    if own > YEAR:
        return "Dormant"
    if ratio < 2 or (offset <= 0 and own < max(days) / 2):
        return "Active"
    return "Dormant" if ratio >= 3 and (offset >= 1 or own >= 0.75 * max(days)) else "Lapsing"


def _value(offset: float) -> str:
    return "mid" if abs(offset) < NOTABLE else "high" if offset > 0 else "low"
