"""The picture of `choose-k`: each score against k, and a small scatter for each k."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from kmeans_sql.backends.kernel import Centers
from kmeans_sql.cluster.fit import Fitting
from kmeans_sql.data.points import Points
from kmeans_sql.reports.axes import Ruler, number_axis, rulers_of, telling_pairs
from kmeans_sql.reports.sample import take_sample
from kmeans_sql.reports.scatter import draw, lanes
from kmeans_sql.reports.style import INK, canvas, colour, save, shortened
from kmeans_sql.results import Choice

#: With more values of k, those nearest the recommended one are drawn.
MAX_SCATTERS = 25
SCATTER_ROWS = 500
#: Each score's title, and the method that picks by it.
_SCORES = {
    "sse": ("SSE: look for the elbow", "elbow"),
    "silhouette": ("Silhouette: higher is better", "silhouette"),
    "gap": ("Gap: where it stops rising", "gap"),
    "calinski_harabasz": ("Calinski-Harabasz: higher is better", "calinski_harabasz"),
    "davies_bouldin": ("Davies-Bouldin: lower is better", "davies_bouldin"),
    "bic": ("BIC: lower is better", "bic"),
    "aic": ("AIC: lower is better", "aic"),
    "cv": ("Cross-validation: held-out error", "cv"),
    "hierarchy": ("Hierarchy: the largest step", "hierarchy"),
}
_LINE = colour(1)
_PICK = colour(6)
_BAND = "#fdeec9"


def plot_choice(path: Path, fitting: Fitting, fits: Mapping[int, Centers], choice: Choice) -> None:
    """Draw the scores against k. `fits` has the centres for each k that was scored."""
    fitting.dataset.engine.progress(f"Drawing {path}")
    scores = choice.to_dict()["scores"]
    recommended_k = choice.recommended_k
    curves = {
        name: curve
        for name in _SCORES
        if (curve := {row["k"]: row[name] for row in scores if row.get(name) is not None})
    }
    nearest = sorted(curves["sse"], key=lambda k: abs(k - recommended_k))[:MAX_SCATTERS]
    views = {k: _rulers(fitting, fits[k]) for k in sorted(nearest)}
    across = 2 if len(curves) in (2, 4) else min(len(curves), 3)
    heights = [2.1 * math.ceil(len(curves) / across), 0.4 + 2 * math.ceil(len(views) / 5)]
    title = f"{shortened(str(fitting.dataset.source), 45)}: k = {recommended_k} is recommended"
    subtitle = "The band marks the recommendation. A ring marks the k that one score picks."
    if choice.has_clusters is False:
        subtitle = f"The rows show no natural clusters. {subtitle}"
    with canvas(11, sum(heights), title, subtitle) as figure:
        grid = figure.add_gridspec(2, 1, height_ratios=heights)
        top = grid[0].subgridspec(math.ceil(len(curves) / across), across)
        for place, (name, curve) in enumerate(curves.items()):
            heading, method = _SCORES[name]
            axes = figure.add_subplot(top[place], title=heading)
            _curve(axes, curve, choice.picks.get(method), recommended_k)
        _scatters(figure, grid[1], views, recommended_k)
    save(figure, path)


def _curve(axes: Axes, curve: Mapping[int, float], pick: int | None, recommended: int) -> None:
    axes.plot(list(curve), list(curve.values()), "o-", color=_LINE, markersize=3.5)
    if recommended in curve:
        axes.axvspan(recommended - 0.35, recommended + 0.35, color=_BAND, zorder=0)
    if pick is not None and pick in curve:
        ring: dict[str, Any] = {"markerfacecolor": "none", "markeredgewidth": 2, "markersize": 12}
        axes.plot(pick, curve[pick], "o", color=_PICK, **ring)
    number_axis(axes.xaxis, 10, whole=True)
    number_axis(axes.yaxis, 5)
    axes.margins(0.07, 0.12)
    axes.set_xlabel("k", labelpad=1)


def _scatters(
    figure: Figure, cell: SubplotSpec, views: Mapping[int, list[Ruler]], recommended: int
) -> None:
    """Every k on the same columns: those that tell the clusters of the largest k apart."""
    rulers = views[max(views)]
    pair = [rulers.index(r) for r in telling_pairs(rulers, 1)[0]] if len(rulers) > 1 else [0]
    grid = cell.subgridspec(math.ceil(len(views) / 5), 5)
    for place, (k, view) in enumerate(views.items()):
        axes = figure.add_subplot(grid[place])
        shown = [view[i] for i in pair]
        if len(shown) == 1:
            lanes(axes, shown[0], zoom=0.4)
        else:
            draw(axes, [r.points for r in shown], [r.centers for r in shown], 0.4, numbers=False)
        axes.set(xticks=[], yticks=[], xlabel="", ylabel="")
        for axis, ruler in zip((axes.xaxis, axes.yaxis), shown, strict=False):
            axis.set_label_text(shortened(ruler.feature.column, 22), fontsize=8)
        axes.set_title(f"k = {k}")
        if k == recommended:
            axes.set_title(f"k = {k}, recommended", fontweight="bold")
            axes.spines[:].set(visible=True, color=INK, linewidth=1.5)


def _rulers(fitting: Fitting, centers: Centers) -> list[Ruler]:
    """The coreset's points, by cluster. Colours run from the lowest centre to the highest."""
    engine = fitting.dataset.engine
    points = fitting.coresets.small
    centers = tuple(sorted(centers, key=sum))
    unweighted = Points(points.sql, points.rows, weighted=False)
    assigned = engine.scratch(fitting.space.assign(unweighted, centers, ["h"])).sql
    rows = engine.read(f"SELECT cluster, COUNT(*) AS n FROM {assigned} AS a GROUP BY cluster")
    counts: dict[int, int] = dict(rows)
    sizes = [counts.get(i, 0) for i in range(1, len(centers) + 1)]
    features = fitting.dataset.features
    return rulers_of(take_sample(engine, assigned, features, centers, sizes, SCATTER_ROWS))
