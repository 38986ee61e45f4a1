"""A phrase for each cluster, from the columns that set it apart."""

import math
from collections.abc import Sequence

from kmeans_sql.data.features import Axis, Category, Feature, axes_of, unscaled
from kmeans_sql.model import Model

#: A centre is remarkable this many deviations from the overall mean.
REMARKABLE = 0.35
MAX_TRAITS = 3
#: "High recency" reads as the opposite of what it means.
_RFM_WORDS = {
    "recency": ("bought ", "recently", "long ago"),
    "frequency": ("buys ", "rarely", "often"),
    "monetary": ("", "low spend", "high spend"),
}


def describe(model: Model, cluster_id: int) -> str:
    """Describe a cluster, such as "high QTD_GASTA, high QTD_PEDIDOS", the most telling first."""
    length = stretch(model)
    values = unscaled(model.features, [length * x for x in model.point(cluster_id)])
    traits = [_trait(model, *pair) for pair in zip(model.features, values, strict=True)]
    traits.sort(key=lambda trait: -round(trait[0], 9))
    telling = [phrase for strength, phrase in traits[:MAX_TRAITS] if strength >= REMARKABLE]
    return ", ".join(telling) or "near the average"


def stretch(model: Model) -> float:
    """The factor that gives a cosine centre, a mere direction, the length of a typical row."""
    if not model.metric.unit_length:
        return 1.0
    axes = axes_of(model.features)
    return math.hypot(*(math.hypot(a.coordinate(a.mean), a.deviation / a.scale) for a in axes))


def offsets_of(values: Sequence[float], axes: Sequence[Axis]) -> list[float]:
    """How many deviations each unscaled value lies above the mean of its axis."""
    return [
        (value - axis.mean) / axis.deviation if axis.deviation else 0.0
        for value, axis in zip(values, axes, strict=True)
    ]


def wording(model: Model, feature: Feature) -> tuple[str, str, str]:
    """How a phrase on a feature begins, and how it ends below the average and above it."""
    if model.orders and feature.column in _RFM_WORDS:
        return _RFM_WORDS[feature.column]
    low, high = feature.sides
    return "", f"{low} {feature.column}", f"{high} {feature.column}"


def _trait(model: Model, feature: Feature, values: list[float]) -> tuple[float, str]:
    offsets = offsets_of(values, feature.axes)
    if isinstance(feature, Category):
        index = feature.levels.index(feature.decode(values))
        return offsets[index], f"{feature.column} = {feature.levels[index]}"
    degree = "fairly " if abs(offsets[0]) < 1 else ""
    lead, low, high = wording(model, feature)
    return abs(offsets[0]), f"{lead}{degree}{high if offsets[0] > 0 else low}"
