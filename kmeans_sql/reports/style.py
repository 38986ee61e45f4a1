"""The look that pictures and the report share, and matplotlib's figures as files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from kmeans_sql.files.atomic import Replacing, replacing

INK = "#1c2430"
MUTED = "#5b6675"
RULE = "#e3e7ec"
#: Okabe and Ito's colours come first: they stay apart under colour blindness.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#7b5cc4", "#a3a820", "#8c5a3c", "#8a94a0"),
)
#: Their number shares no factor with the colours', so a pair comes back only after 90 clusters.
_MARKERS = "os^DvP<>*"
_GLYPHS = "●■▲◆▼✚◄►★"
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


def colour(cluster_id: int) -> str:
    """A cluster's colour."""
    return _COLOURS[(cluster_id - 1) % len(_COLOURS)]


def marker(cluster_id: int) -> str:
    """A cluster's marker."""
    return _MARKERS[(cluster_id - 1) % len(_MARKERS)]


def glyph(cluster_id: int) -> str:
    """The marker as a character."""
    return _GLYPHS[(cluster_id - 1) % len(_GLYPHS)]


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "2 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def shortened(text: str, length: int = 40) -> str:
    """A user's text on one line, without the control characters that SVG forbids."""
    line = "".join(c if c.isprintable() else " " for c in text)
    return line if len(line) <= length else line[: length - 1] + "…"


@contextmanager
def canvas(width: float, height: float, title: str = "", subtitle: str = "") -> Iterator[Figure]:
    """A figure to draw on, with this many inches below any heading."""
    with matplotlib.rc_context(_SETTINGS):
        total = height + _HEADING_INCHES if title else height
        figure = Figure((width, total))
        if title:
            figure.set_layout_engine("constrained", rect=(0, 0, 1, height / total))
            left = 0.15 / width
            title = shortened(title, 70)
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
    """Save a figure in the format that the path's suffix names."""
    with place(path) as draft:
        draft.write_bytes(render(figure, path.suffix[1:].lower()))
