"""The picture of a model: its rows by cluster, and the centres in black."""

import math
import random
from collections.abc import Sequence
from itertools import chain, combinations
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from kmeans_sql.reports.axes import Ruler, label_axis, rulers_of, telling_pairs
from kmeans_sql.reports.sample import Sample
from kmeans_sql.reports.style import canvas, colour, counted, marker, shortened

#: With more clusters than these, there is no room for a legend, or for numbers at the centres.
MAX_LEGEND = 30
MAX_NUMBERS = 60
#: Inches, by the number of columns.
_SIZES = {1: (8, 3.6), 2: (8, 4.8), 3: (10.5, 6.2), 4: (10, 7.2)}


def scatter(sample: Sample, labels: Sequence[str], name: str | None = None) -> Figure:
    """Draw lanes for one column, a plane for two, a box for three, and telling pairs for more.

    With the model's name, the figure gets a heading.
    """
    rulers = rulers_of(sample)
    width, height = _SIZES[min(len(rulers), 4)]
    listed = enumerate(labels if len(labels) <= MAX_LEGEND else (), 1)
    entries = [_entry(i, label, sample.groups[i - 1].size) for i, label in listed] + ["Centre"]
    across = min(len(entries), int(width / (0.6 + 0.075 * max(map(len, entries)))))
    lines = math.ceil(len(entries) / across)
    across = math.ceil(len(entries) / lines)
    height = height + 0.22 * lines
    title = f"{shortened(name, 45)}: {counted(len(labels), 'cluster')}" if name else ""
    with canvas(width, height, title, caption(sample)) as figure:
        if len(rulers) == 1:
            lanes(figure.add_subplot(), rulers[0])
        elif len(rulers) == 2:
            plane(figure.add_subplot(), rulers)
        elif len(rulers) == 3:
            _box(figure, rulers)
        else:
            for place, pair in enumerate(telling_pairs(rulers, 4), 1):
                plane(figure.add_subplot(2, 2, place), pair, zoom=0.6, marks=6)
        keys = [(marker(i), colour(i)) for i in range(1, len(entries))] + [("X", "black")]
        handles = [Line2D([], [], marker=m, color=c, linestyle="", markersize=7) for m, c in keys]
        figure.legend(handles, entries, loc="outside lower center", ncols=across, handletextpad=0.2)
    return figure


def _entry(cluster_id: int, label: str, size: int) -> str:
    number = "" if label == f"Cluster {cluster_id}" else f"{cluster_id}. "
    return f"{number}{shortened(label, 36)} ({size:,})"


def caption(sample: Sample) -> str:
    """What the marks of `scatter` stand for."""
    rows = counted(sample.rows, "row")
    columns = len(sample.features)
    text = f"All {rows}" if sample.whole else f"A sample of the {rows}, from every cluster"
    if columns > 3:
        text += f", by the most telling pairs of the {columns} columns"
    return text


def plane(axes: Axes, pair: Sequence[Ruler], zoom: float = 1, marks: int = 7) -> None:
    """Draw two columns against each other."""
    draw(axes, [r.points for r in pair], [r.centers for r in pair], zoom)
    label_axis(axes.xaxis, pair[0], marks, slant=True)
    label_axis(axes.yaxis, pair[1], marks)


def draw(
    axes: Any,
    points: Sequence[Sequence[Sequence[float]]],
    centers: Sequence[Sequence[float]],
    zoom: float = 1,
    numbers: bool = True,
) -> None:
    """Draw points, given by axis and then by cluster. `zoom` scales the area of each mark."""
    clusters = list(enumerate(zip(*points, strict=True), 1))
    crowded = sum(map(len, points[0])) > 400
    flat = {"depthshade": False} if len(points) == 3 else {}
    # The smallest clusters are drawn last, on top.
    for i, places in sorted(clusters, key=lambda cluster: -len(cluster[1][0])):
        faint = crowded and len(places[0]) > 20
        area, alpha = (14, 0.6) if faint else (36, 0.85)
        look = {"color": colour(i), "marker": marker(i), "alpha": alpha, "linewidths": 0}
        axes.scatter(*places, s=area * zoom, gid=f"cluster-{i}", **look, **flat)
    size = zoom**0.5 * (1 if len(clusters) <= MAX_LEGEND else 0.6)
    spans = [max(chain(*axis)) - min(chain(*axis)) for axis in points]
    for (i, places), center in zip(clusters, zip(*centers, strict=True), strict=True):
        if _is_hidden(places, center, spans):
            large = {"color": colour(i), "marker": marker(i), "markersize": 22 * size}
            axes.plot(*([place] for place in center), markeredgewidth=0, alpha=0.8, **large)
    look = {"color": "black", "markeredgecolor": "white", "markersize": 12 * size}
    axes.plot(*centers, "X", markeredgewidth=size, gid="centres", zorder=5, **look)
    if numbers and len(clusters) <= MAX_NUMBERS:
        halo = [withStroke(linewidth=2.5, foreground="white")]
        look = {"fontsize": max(6, 10 * size), "fontweight": "bold", "path_effects": halo}
        for i, center in enumerate(zip(*centers, strict=True), 1):
            axes.text(*center, f"  {i}", verticalalignment="bottom", zorder=6, **look)


def _is_hidden(
    places: Sequence[Sequence[float]], center: Sequence[float], spans: Sequence[float]
) -> bool:
    """Whether the centre's cross covers most of a cluster, which then needs a mark behind it."""
    covered = [
        all(abs(x - c) <= span / 60 for x, c, span in zip(point, center, spans, strict=True))
        for point in zip(*places, strict=True)
    ]
    return sum(covered) > 0.75 * len(covered)


def lanes(axes: Axes, ruler: Ruler, zoom: float = 1) -> None:
    """Draw one column, with a lane for each cluster."""
    jitter = random.Random(0)
    ids = range(1, len(ruler.centers) + 1)
    heights = [[i + jitter.uniform(-0.3, 0.3) for _ in ruler.points[i - 1]] for i in ids]
    draw(axes, [ruler.points, heights], [ruler.centers, ids], zoom, numbers=False)
    label_axis(axes.xaxis, ruler, slant=True)
    axes.set(ylabel="Cluster", yticks=ids[:: 1 + len(ids) // 12], ylim=(0.5, len(ids) + 0.5))
    axes.grid(False, axis="y")


def _box(figure: Figure, rulers: Sequence[Ruler]) -> None:
    """Draw three columns as a box, with its three flat views to judge depth by."""
    grid = figure.add_gridspec(3, 2, width_ratios=(2.3, 1))
    box: Any = figure.add_subplot(grid[:, 0], projection="3d", computed_zorder=False)
    draw(box, [r.points for r in rulers], [r.centers for r in rulers])
    sides = {box.xaxis: "right", box.yaxis: "left", box.zaxis: "left"}
    for (axis, side), ruler in zip(sides.items(), rulers, strict=True):
        label_axis(axis, ruler, 6)
        # Marks run away from the box, and the axis's name goes beyond the longest of them.
        marks = axis.get_ticklabels()
        for mark in marks:
            mark.set_horizontalalignment(side)
        axis.set_tick_params(pad=-1)
        axis.labelpad = 3.2 * max(len(mark.get_text()) for mark in marks)
        axis.set_pane_color("#f7f8fa")
        axis.set_rotate_label(True)
    box.view_init(elev=20, azim=-55)
    box.set_box_aspect((1, 1, 0.9), zoom=0.92)
    for row, pair in enumerate(combinations(rulers, 2)):
        plane(figure.add_subplot(grid[row, 1]), pair, zoom=0.4, marks=4)
