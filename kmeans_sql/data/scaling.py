"""Scalings. Each gives every axis an origin and a scale."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kmeans_sql.data.features import TINY, Axis, Category, Feature
from kmeans_sql.data.points import Reader
from kmeans_sql.data.statistics import Census, Spread
from kmeans_sql.engines.base import Engine

Scaling = Callable[[Engine, Reader, Sequence[Spread]], list[tuple[float, float]]]

SCALINGS: dict[str, Scaling] = {
    "none": lambda engine, reader, spreads: [(0.0, 1.0) for _ in spreads],
    "zscore": lambda engine, reader, spreads: [(s.mean, s.deviation) for s in spreads],
    "minmax": lambda engine, reader, spreads: [(s.low, s.high - s.low) for s in spreads],
}


def scale(engine: Engine, reader: Reader, census: Census, name: str) -> list[Feature]:
    """The reader's features with their axes set from the rows."""
    # A filled value sits at the mean, so it narrows the deviation.
    spreads = [
        replace(s, deviation=s.deviation * (s.weight / census.weight) ** 0.5)
        for s in census.spreads
    ]
    unscaled = _rebuild(reader.features, [(0.0, 1.0)] * len(spreads), spreads, keep_origin=True)
    frames = SCALINGS[name](engine, replace(reader, features=unscaled), spreads)
    return _rebuild(reader.features, frames, spreads, keep_origin=reader.unit_length)


def _rebuild(
    features: Sequence[Feature],
    frames: Sequence[tuple[float, float]],
    spreads: Sequence[Spread],
    keep_origin: bool,
) -> list[Feature]:
    remaining = zip(frames, spreads, strict=True)
    rebuilt = []
    for feature in features:
        axes = []
        for axis, ((origin, size), spread) in zip(feature.axes, remaining, strict=False):
            if isinstance(feature, Category):
                origin, size = 0.0, Category.SCALE
            shift = origin if keep_origin else _shift(spread)
            fill = None if axis.fill is None else spread.mean
            axes.append(Axis(shift or TINY, size or 1.0, spread.mean, spread.deviation, fill))
        rebuilt.append(replace(feature, axes=tuple(axes)))
    return rebuilt


def _shift(spread: Spread) -> float:
    """Distances do not depend on the origin, so take one that costs no precision.

    That is the end of the range nearest to zero, and zero if the range is not far from it.
    """
    nearest = min(max(0.0, spread.low), spread.high)
    return nearest if abs(nearest) > spread.high - spread.low else 0.0
