"""Columns as the axes of a picture: their places and marks, and the most telling pairs."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import matplotlib.dates
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from kmeans_sql.data.features import Category, Feature, Interval, Log, Timestamp, unscaled
from kmeans_sql.reports.sample import Sample
from kmeans_sql.reports.style import shortened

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
    """A ruler for each of the sample's columns."""
    features = sample.features
    points = [[unscaled(features, point) for point in group.points] for group in sample.groups]
    centers = [unscaled(features, group.center) for group in sample.groups]
    rulers = []
    for i, feature in enumerate(features):
        # Rows of one level are spread a little, or they would hide each other.
        jitter = random.Random(i)
        width = 0.25 * feature.is_text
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


def label_axis(axis: Axis, ruler: Ruler, most: int = 7, slant: bool = False) -> None:
    """Name the axis, and give it at most about so many marks. `slant` long levels."""
    feature = ruler.feature
    name = shortened(ruler.feature.column, 28)
    places = [*ruler.centers, *(place for group in ruler.points for place in group)]
    if feature.is_text:
        levels = list(enumerate(feature.levels))[:: math.ceil(len(feature.levels) / 12)]
        axis.set_ticks([i for i, _ in levels], [shortened(level, 14) for _, level in levels])
        if slant and sum(len(level) for _, level in levels) > 4 * most:
            for label in axis.get_ticklabels():
                label.set(rotation=35, rotation_mode="anchor", horizontalalignment="right")
    elif isinstance(feature, Timestamp):
        # matplotlib counts days from 1970 too.
        dates: Any = matplotlib.dates
        locator = dates.AutoDateLocator(minticks=2, maxticks=max(most - 1, 5))
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif isinstance(feature, Log):
        name += " (log scale)"
        marks = _log_marks(math.expm1(min(places)), math.expm1(max(places)), most)
        axis.set_major_locator(FixedLocator([math.log1p(mark) for mark in marks]))
        axis.set_major_formatter(FuncFormatter(lambda place, _: f"{math.expm1(place):,.10g}"))
    else:
        name += " (days)" if isinstance(feature, Interval) else ""
        whole = all(abs(p - round(p)) < 1e-9 for group in ruler.points for p in group)
        number_axis(axis, most, whole and max(places) - min(places) >= 1)
    axis.set_label_text(name)


def number_axis(axis: Axis, most: int, whole: bool = False) -> None:
    """Round marks, written in full: an offset or a factor in the corner is easy to miss."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value + 0.0:,.14g}"))


def _log_marks(low: float, high: float, most: int) -> list[float]:
    """Round values that lie about evenly on the scale ln(1 + x)."""
    if high + 1 < 5 * (low + 1) or high < 5:
        return [mark for mark in MaxNLocator(most - 2).tick_values(low, high) if mark > -1]
    powers = range(math.ceil(math.log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        candidates = [0.0, *(step * 10.0**power for power in powers for step in steps)]
        marks = [mark for mark in candidates if low - 0.01 <= mark <= high * 1.1]
        if len(marks) <= most:
            break
    return marks[:: math.ceil(len(marks) / most)]
