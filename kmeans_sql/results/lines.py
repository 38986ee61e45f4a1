"""The profile as one table: a line for each figure, shaded by how far a segment is from all."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from kmeans_sql.data.features import Shown
from kmeans_sql.results import Profile

#: The shades of a figure far below that of all rows, and far above. Both take dark text.
_BELOW = (0x7F, 0xB6, 0xE0)
_ABOVE = (0xF4, 0xA5, 0x60)
#: Deviations from the mean at which a shade is full.
FULL_SHADE = 1.5


@dataclass(frozen=True)
class Line:
    """One figure of one column, for each segment and then for all rows."""

    column: str
    #: Mean, median, or the level whose share it is.
    figure: str
    is_share: bool
    values: Sequence[Shown | None]
    #: For each segment, deviations from the figure of all rows.
    offsets: Sequence[float]

    @cached_property
    def shades(self) -> list[str]:
        """The colour behind each value. That of all rows is white."""
        return [shade(offset) for offset in (*self.offsets, 0)]


def shade(offset: float) -> str:
    """The colour for so many deviations, in one of a few steps from white."""
    depth = min(1.0, round(abs(offset) / FULL_SHADE * 10) / 10)
    channels = _ABOVE if offset > 0 else _BELOW
    return "#" + "".join(f"{round(255 + depth * (channel - 255)):02x}" for channel in channels)


def lines_of(profile: Profile) -> Iterator[Line]:
    """The means and medians, and then the shares of each level."""
    clusters = profile.clusters
    overall = profile.overall
    for name, mean in overall.mean.items():
        offsets = [segment.offset[name] for segment in clusters]
        yield Line(name, "mean", False, [*(s.mean[name] for s in clusters), mean], offsets)
        medians = [*(s.median[name] for s in clusters), None]
        yield Line(name, "median", False, medians, [0] * len(clusters))
        yield from _known(profile, name)
    for name, levels in overall.levels.items():
        for level, share in levels.items():
            shares = [segment.levels[name].get(level) for segment in clusters]
            # Cohen's h, which reads as a difference in deviations does.
            offsets = [0 if own is None else _angle(own) - _angle(share) for own in shares]
            yield Line(name, level, True, [*shares, share], offsets)
        yield from _known(profile, name)


def _known(profile: Profile, name: str) -> Iterator[Line]:
    """How many rows a column's figures rest on, if that is not all."""
    if name in profile.overall.missing:
        counts = [s.size - s.missing.get(name, 0) for s in (*profile.clusters, profile.overall)]
        yield Line(
            name, f"{profile.noun}s with a value", False, counts, [0] * len(profile.clusters)
        )


def _angle(share: float) -> float:
    return 2 * math.asin(math.sqrt(share))
