"""Columns as the axes of a picture, and which pairs of them tell the clusters apart."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from kmeans_sql.data.features import Category, Feature, unscaled
from kmeans_sql.reports.sample import Sample

#: Pairs of columns are chosen to separate this many clusters, the largest.
MAX_COMPARED = 20


@dataclass(frozen=True, eq=False)
class Ruler:
    """Places along one axis: the value, its logarithm under --log, or the position of a level."""

    feature: Feature
    #: The places of each cluster's points, and of each centre.
    points: Sequence[Sequence[float]]
    centers: Sequence[float]


def rulers_of(sample: Sample) -> list[Ruler]:
    features = sample.features
    points = [[unscaled(features, point) for point in group.points] for group in sample.groups]
    centers = [unscaled(features, group.center) for group in sample.groups]
    rulers = []
    for i, feature in enumerate(features):
        # Rows of one level are spread a little, or they would hide each other.
        jitter, width = random.Random(i), 0.25 * feature.is_text
        places = [
            [_place(feature, point[i]) + jitter.uniform(-width, width) for point in group]
            for group in points
        ]
        rulers.append(Ruler(feature, places, [_place(feature, center[i]) for center in centers]))
    return rulers


def _place(feature: Feature, values: Sequence[float]) -> float:
    if isinstance(feature, Category):
        return max(range(len(values)), key=lambda level: round(values[level], 9))
    return values[0]


def telling_pairs(rulers: Sequence[Ruler], count: int) -> list[tuple[Ruler, Ruler]]:
    """Pairs of columns, each chosen to part the clusters that the earlier pairs leave together."""
    gaps = {ruler: _gaps(ruler) for ruler in rulers}
    shown = [0.0] * len(gaps[rulers[0]])
    chosen: list[tuple[Ruler, Ruler]] = []

    def parted(*axes: Ruler) -> list[float]:
        squares = map(sum, zip(*(gaps[ruler] for ruler in axes), strict=True))
        return [square / (square + 4) for square in squares]

    def gain(*axes: Ruler) -> float:
        return sum(max(new - old, new / 100) for new, old in zip(parted(*axes), shown, strict=True))

    def partners(ruler: Ruler) -> list[Ruler]:
        taken = {other for pair in chosen if ruler in pair for other in pair} | {ruler}
        return [other for other in rulers if other not in taken]

    for _ in range(min(count, math.comb(len(rulers), 2))):
        first = max(filter(partners, rulers), key=gain)
        second = max(partners(first), key=lambda ruler: gain(first, ruler))
        chosen.append((first, second))
        shown = list(map(max, shown, parted(first, second)))
    return [(a, b) if rulers.index(a) < rulers.index(b) else (b, a) for a, b in chosen]


def _gaps(ruler: Ruler) -> list[float]:
    """For each two clusters, the squared gap between their centres over their own spread."""
    clusters = sorted(zip(ruler.points, ruler.centers, strict=True), key=lambda c: -len(c[0]))
    spreads = [
        (center, fmean([(place - center) ** 2 for place in places] or [0]))
        for places, center in clusters[:MAX_COMPARED]
    ]
    # The floor keeps rounding error in a constant column from counting as a gap.
    return [
        (a - b) ** 2 / (u + v + 1e-24 * (a * a + b * b) or 1)
        for (a, u), (b, v) in combinations(spreads, 2)
    ]
