"""matplotlib's settings, and figures as files. No window or global state is involved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from kmeans_sql.files.atomic import Replacing, replacing
from kmeans_sql.reports.style import INK, MUTED, RULE, shortened

_SETTINGS: dict[Any, Any] = {
    # Dollar signs in a user's names are not formulas.
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "font.size": 10,
    "figure.facecolor": "white",
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.w_pad": 0.1,
    "axes.facecolor": "white",
    "axes.edgecolor": "#aab2bd",
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "legend.frameon": False,
    # Text stays text, so a browser can show any script. The salt makes the bytes repeatable.
    "svg.fonttype": "none",
    "svg.hashsalt": "kmeans-sql",
}
_HEADING_INCHES = 0.75


@contextmanager
def canvas(width: float, height: float, title: str = "", subtitle: str = "") -> Iterator[Figure]:
    """A figure to draw on, with this many inches below any heading."""
    with matplotlib.rc_context(_SETTINGS):
        total = height + _HEADING_INCHES * bool(title)
        figure = Figure((width, total))
        if title:
            figure.set_layout_engine("constrained", rect=(0, 0, 1, height / total))
            left, title = 0.15 / width, shortened(title, 70)
            figure.text(left, 1 - 0.36 / total, title, fontsize=14, fontweight="bold")
            figure.text(left, 1 - 0.62 / total, subtitle, color=MUTED)
        yield figure


def render(figure: Figure, kind: str) -> bytes:
    """The figure as png or svg."""
    image = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind, dpi=150, metadata={"Date": None})
    return image.getvalue()


def save(figure: Figure, path: Path, place: Replacing = replacing) -> None:
    with place(path) as draft:
        draft.write_bytes(render(figure, path.suffix[1:].lower()))
