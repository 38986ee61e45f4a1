"""Scalings. Each gives every axis an origin and a scale."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kmeans_sql.data.features import TINY, Axis, Category, Feature
from kmeans_sql.data.points import Points, Reader
from kmeans_sql.data.quartiles import quartiles
from kmeans_sql.data.statistics import Census, Spread
from kmeans_sql.engines.base import Engine

#: An axis's origin and its unit.
Frame = tuple[float, float]
Scaling = Callable[[Engine, Reader, Census], list[Frame]]


def _robust(engine: Engine, reader: Reader, census: Census) -> list[Frame]:
    """The median and the interquartile range, or the deviation where the middle half is equal."""
    owners = [feature for feature in reader.features for _ in feature.axes]
    xs = [x for x, owner in zip(reader.xs, owners, strict=True) if not isinstance(owner, Category)]
    points = Points(reader.points(), census.point_rows, reader.weight is not None)
    found = dict(zip(xs, quartiles(engine, points, xs), strict=True)) if xs else {}
    frames = []
    for x, spread in zip(reader.xs, census.spreads, strict=True):
        low, middle, high = found.get(x, (0.0, 0.0, 0.0))
        # A range within rounding of nothing, as between a value and a mean that fills in for it.
        narrow = high - low <= 1e-14 * abs(middle) + 2 * TINY
        frames.append((middle, spread.deviation if narrow else high - low))
    return frames


SCALINGS: dict[str, Scaling] = {
    "none": lambda engine, reader, census: [(0.0, 1.0) for _ in census.spreads],
    "zscore": lambda engine, reader, census: [(s.mean, s.deviation) for s in census.spreads],
    "minmax": lambda engine, reader, census: [(s.low, s.high - s.low) for s in census.spreads],
    "robust": _robust,
}


def scale(engine: Engine, reader: Reader, census: Census, name: str) -> list[Feature]:
    """The reader's features with their axes set from the rows."""
    # A filled value sits at the mean, so it narrows the deviation.
    spreads = [
        replace(s, deviation=s.deviation * (s.weight / census.weight) ** 0.5)
        for s in census.spreads
    ]
    unscaled = _rebuild(reader.features, [(0.0, 1.0)] * len(spreads), spreads, keep_origin=True)
    plain = replace(reader, features=unscaled, unit_length=False)
    frames = SCALINGS[name](engine, plain, replace(census, spreads=tuple(spreads)))
    return _rebuild(reader.features, frames, spreads, keep_origin=reader.unit_length)


def _rebuild(
    features: Sequence[Feature],
    frames: Sequence[Frame],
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
