"""Values and tables as text that fits a terminal, and as HTML for a notebook."""

import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from html import escape
from typing import Any

#: The width of a table's lines where the output is no terminal.
PIPED_WIDTH = 160


def shown(value: Any) -> str:
    """A value in a table. A float keeps six digits, and all those before the point."""
    if isinstance(value, float):
        return f"{value:,.2f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.6g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if isinstance(value, timedelta):
        return _length(value)
    text = "" if value is None else str(value)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _length(value: timedelta) -> str:
    units = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
    seconds = value.total_seconds()
    unit = next((unit for unit, size in units.items() if abs(seconds) >= 2 * size), "seconds")
    return f"{amount(seconds / units[unit])} {unit}"


def amount(value: float, spread: float = math.inf) -> str:
    """Format three digits and all before the point, or more if it takes more to show `spread`."""
    unit = min(abs(value), spread or math.inf)
    if not unit:
        return "0"
    if unit < 1e-6 or abs(value) >= 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{max(0, 2 - math.floor(math.log10(unit)))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def rough(value: Any, spread: float = math.inf) -> str:
    """A figure for a reader who wants its size and not its digits."""
    if isinstance(value, datetime) and spread > 30:
        return f"{value:%Y-%m-%d}"
    return amount(value, spread) if isinstance(value, float) else shown(value) or "–"


def percent(share: float) -> str:
    """A share that never rounds to nothing or to everything."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


class Figure(str):
    """Text that lines up as a number does."""


@dataclass(frozen=True)
class Grid:
    """A table. If its lines are too long, it goes on below, with its `leading` columns again."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    leading: int | None = None

    def _is_numeric(self, column: int) -> bool:
        kinds = int | float | date | timedelta | Figure
        return any(isinstance(row[column], kinds) for row in self.rows)

    def text(self) -> str:
        """Aligned columns, with numbers to the right."""
        cells = [[shown(value) for value in row] for row in (self.header, *self.rows)]
        columns = range(len(self.header))
        widths = [max(len(row[i]) for row in cells) for i in columns]
        align = [str.rjust if self._is_numeric(i) else str.ljust for i in columns]
        return "\n\n".join(
            "\n".join(
                "  ".join(align[i](row[i], widths[i]) for i in block).rstrip() for row in cells
            )
            for block in self._blocks(widths)
        )

    def _blocks(self, widths: Sequence[int]) -> Iterator[list[int]]:
        room = shutil.get_terminal_size((PIPED_WIDTH, 0)).columns
        leading = list(range(len(widths) if self.leading is None else self.leading))
        block: list[int] = []
        for column in range(len(leading), len(widths)):
            if block and sum(widths[i] + 2 for i in (*leading, *block)) + widths[column] > room:
                yield leading + block
                block = []
            block.append(column)
        yield leading + block

    def html(self) -> str:
        """A table element."""
        sides = ["right" if self._is_numeric(i) else "left" for i in range(len(self.header))]

        def line(tag: str, values: Sequence[Any]) -> str:
            cells = (
                f'<{tag} style="text-align: {side}">{escape(shown(value))}</{tag}>'
                for side, value in zip(sides, values, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table>"


@dataclass(frozen=True)
class Page:
    """Tables and paragraphs."""

    parts: Sequence[Grid | str]

    def text(self) -> str:
        """The parts with a blank line between each two."""
        return "\n\n".join(p if isinstance(p, str) else p.text() for p in self.parts)

    def html(self) -> str:
        """The parts as elements. Paragraphs keep their alignment."""
        return "".join(
            f"<pre>{escape(p)}</pre>" if isinstance(p, str) else p.html() for p in self.parts
        )


def table(header: Sequence[str], rows: Sequence[Sequence[Any]], leading: int | None = None) -> str:
    """The text of a grid."""
    return Grid(header, rows, leading).text()
