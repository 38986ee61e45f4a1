"""The look that pictures and the report share: colours, markers, and numbers for people."""

import math

INK, MUTED, RULE = "#1c2430", "#5b6675", "#e3e7ec"
#: Okabe and Ito's colours come first: they stay apart under colour blindness.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#7b5cc4", "#a3a820", "#8c5a3c", "#8a94a0"),
)
#: Their number shares no factor with the colours', so a pair comes back only after 90 clusters.
_MARKERS, _GLYPHS = "os^DvP<>*", "●■▲◆▼✚◄►★"


def colour(cluster_id: int) -> str:
    return _COLOURS[(cluster_id - 1) % len(_COLOURS)]


def marker(cluster_id: int) -> str:
    return _MARKERS[(cluster_id - 1) % len(_MARKERS)]


def glyph(cluster_id: int) -> str:
    """The marker as a character."""
    return _GLYPHS[(cluster_id - 1) % len(_GLYPHS)]


def amount(value: float, spread: float = math.inf) -> str:
    """Three digits and all those before the point; more, if it takes more to show `spread`."""
    unit = min(abs(value), spread or math.inf)
    if not unit:
        return "0"
    if unit < 1e-6 or abs(value) >= 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{max(0, 2 - math.floor(math.log10(unit)))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float) -> str:
    """A share that never rounds to nothing or to everything."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def shortened(text: str, length: int = 40) -> str:
    """A user's text on one line, without the control characters that SVG forbids."""
    line = "".join(c if c.isprintable() else " " for c in text)
    return line if len(line) <= length else line[: length - 1] + "…"
