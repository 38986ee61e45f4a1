"""The name and the marks of an axis, in the column's own units."""

import math

from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from kmeans_sql.data.features import Log
from kmeans_sql.reports.rulers import Ruler
from kmeans_sql.reports.style import shortened


def label_axis(axis: Axis, ruler: Ruler, most: int = 7, slant: bool = False) -> None:
    """Name the axis, and give it at most about so many marks. `slant` long levels."""
    feature, name = ruler.feature, shortened(ruler.feature.column, 28)
    places = [*ruler.centers, *(place for group in ruler.points for place in group)]
    if feature.is_text:
        levels = list(enumerate(feature.levels))[:: math.ceil(len(feature.levels) / 12)]
        axis.set_ticks([i for i, _ in levels], [shortened(level, 14) for _, level in levels])
        if slant and sum(len(level) for _, level in levels) > 4 * most:
            for label in axis.get_ticklabels():
                label.set(rotation=35, rotation_mode="anchor", horizontalalignment="right")
    elif isinstance(feature, Log):
        name += " (log scale)"
        marks = _log_marks(math.expm1(min(places)), math.expm1(max(places)), most)
        axis.set_major_locator(FixedLocator([math.log1p(mark) for mark in marks]))
        axis.set_major_formatter(FuncFormatter(lambda place, _: f"{math.expm1(place):,.10g}"))
    else:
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
