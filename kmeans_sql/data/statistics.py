"""One scan for what scaling needs: each axis's range, mean and deviation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeans_sql.data.features import TINY, axes_of
from kmeans_sql.data.points import Reader
from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import InputError

MAX_VALUE = 1e100


@dataclass(frozen=True)
class Spread:
    """The values on one axis. `weight` is that of the rows which have one."""

    weight: float
    low: float
    high: float
    mean: float
    deviation: float


@dataclass(frozen=True)
class Census:
    """The rows of the source, and the spread of each axis over those that take part in a fit."""

    rows: int
    #: Rows that have a value on every axis, and a weight.
    whole_rows: int
    #: Rows that take part: they are usable and weigh more than nothing.
    point_rows: int
    weight: float
    spreads: tuple[Spread, ...]


def take_census(engine: Engine, reader: Reader) -> Census:
    """Sums of squares cancel far from zero, so such an axis is measured again from its mean."""
    census = _scan(engine, reader, [TINY] * len(reader.xs))
    if any(s.low < s.high and s.deviation < 1e-2 * abs(s.mean) for s in census.spreads):
        census = _scan(engine, reader, [s.mean or TINY for s in census.spreads])
    return census


def _scan(engine: Engine, reader: Reader, origins: Sequence[float]) -> Census:
    filled = any(axis.fill is not None for axis in axes_of(reader.features))
    bare = [replace(f, axes=tuple(replace(a, fill=None) for a in f.axes)) for f in reader.features]
    strict = replace(reader, features=bare)
    weight = reader.weight_sql()
    builtin = engine.dialect.cheap_variance and not weight
    sql = engine.dialect.render(
        "census",
        relation=reader.relation,
        values=replace(strict, complete=not filled).values(),
        origins=origins,
        weight=weight,
        builtin=builtin,
        usable=reader.usable(),
        whole=strict.usable() if filled else None,
    )
    ((rows, whole_rows, point_rows, lightest, total, *sums),) = engine.query(sql)
    if reader.weight and lightest is not None and lightest < 0:
        raise InputError(
            f"The weight {reader.weight.column} is negative ({lightest:g}) in some rows. "
            "Filter them out with --where."
        )
    columns = [feature.column for feature in reader.features for _ in feature.axes]
    spreads = (
        _spread(columns[i], origin, sums[5 * i : 5 * i + 5], builtin)
        for i, origin in enumerate(origins)
    )
    found = tuple(spreads) if point_rows else ()
    return Census(rows, whole_rows or 0, point_rows or 0, float(total or 0), found)


def _spread(column: str, origin: float, figures: Sequence[float], builtin: bool) -> Spread:
    weight, low, high, mean, variance = figures
    if not weight:
        raise InputError(f"{column} has no values. Leave it out of --cols.")
    if max(-low, high) > MAX_VALUE:
        raise InputError(f"{column} has values beyond {MAX_VALUE:g}. Scale them down first.")
    if low == high:
        return Spread(float(weight), low, high, low, 0.0)
    if not builtin:
        mean, variance = mean / weight, variance / weight - (mean / weight) ** 2
    return Spread(float(weight), low, high, origin + mean, math.sqrt(max(variance, 0)))
