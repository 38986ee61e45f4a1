"""One scan for what scaling needs: each axis's range, mean and deviation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kmeans_sql.data.features import TINY, axes_of
from kmeans_sql.data.points import Reader
from kmeans_sql.engines.base import Engine, Row
from kmeans_sql.errors import InputError

MAX_VALUE = 1e100
#: A scan has five figures for each axis, and PostgreSQL selects at most 1,664.
AXES_PER_SCAN = 300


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
    """Count the rows and measure each axis, or refuse values that cannot be fitted."""
    rows = sorted(engine.query(census_sql(reader)))
    census = _read(reader, rows)
    # Sums of squares cancel far from zero, so such an axis is measured again from its mean.
    if any(cancels for *_, cancels in rows):
        origins = [engine.dialect.number(spread.mean or TINY) for spread in census.spreads]
        census = _read(reader, sorted(engine.query(census_sql(reader, origins))))
    return census


def census_sql(reader: Reader, origins: Sequence[str] = ()) -> str:
    """The query of `census.sql` for all the reader's axes. `origins` are SQL."""
    filled = any(axis.fill is not None for axis in axes_of(reader.features))
    bare = [replace(f, axes=tuple(replace(a, fill=None) for a in f.axes)) for f in reader.features]
    strict = replace(reader, features=bare)
    values = replace(strict, complete=not filled).values()
    parts = (slice(first, first + AXES_PER_SCAN) for first in range(0, len(values), AXES_PER_SCAN))
    return "\nUNION ALL\n".join(
        reader.dialect.render(
            "census",
            relation=reader.relation,
            dimensions=range(1, len(values) + 1)[part],
            values=values[part],
            origins=origins[part],
            weight=reader.weight_sql(),
            usable=reader.usable(),
            whole=strict.usable() if filled else None,
            tiny=TINY,
        )
        for part in parts
    )


def _read(reader: Reader, rows: Sequence[Row]) -> Census:
    _, all_rows, whole_rows, point_rows, lightest, total, *_ = rows[0]
    if reader.weight and lightest is not None and lightest < 0:
        raise InputError(
            f"The weight {reader.weight.column} is negative in some rows. "
            "Filter them out with --where."
        )
    columns = [feature.column for feature in reader.features for _ in feature.axes]
    spreads = (_spread(column, *row[6:11]) for column, row in zip(columns, rows, strict=True))
    found = tuple(spreads) if point_rows else ()
    return Census(all_rows, whole_rows or 0, point_rows or 0, float(total or 0), found)


def _spread(
    column: str, weight: float, low: float, high: float, mean: float, deviation: float
) -> Spread:
    if not weight:
        raise InputError(f"{column} has no values. Leave it out of --cols.")
    if max(-low, high) > MAX_VALUE:
        raise InputError(f"{column} has values beyond {MAX_VALUE:g}. Scale them down first.")
    return Spread(float(weight), low, high, mean, deviation)
