"""Column statistics and quartiles, and from them each axis's origin and unit."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import Engine, Row
from kmeans_sql.data.features import TINY, Axis, Category, Feature, axes_of, with_axes
from kmeans_sql.data.points import Points, Reader
from kmeans_sql.errors import InputError
from kmeans_sql.options import Definition, metric_power

MAX_VALUE = 1e100
#: A scan has five figures for each axis, and PostgreSQL selects at most 1,664.
AXES_PER_SCAN = 300
#: An engine may hold all the values of its own PERCENTILE_CONT in memory, but spills a sort.
MAX_HELD_VALUES = 100_000_000


@dataclass(frozen=True)
class Spread:
    """The values on one axis. `weight` is that of the rows which have one."""

    weight: float
    low: float
    high: float
    mean: float
    deviation: float


@dataclass(frozen=True)
class Statistics:
    """The rows of the source, and the spread of each axis over those that take part in a fit."""

    rows: int
    #: Rows that have a value on every axis, and a weight.
    whole_rows: int
    #: Rows that take part: they are usable and weigh more than nothing.
    point_rows: int
    weight: float
    spreads: tuple[Spread, ...]


def measure_columns(engine: Engine, reader: Reader) -> Statistics:
    """Count the rows and measure each axis, or refuse values that cannot be fitted."""
    rows = sorted(engine.read(statistics_sql(reader)))
    statistics = _read(reader, rows)
    # Sums of squares cancel far from zero, so such an axis is measured again from its mean.
    if any(cancels for *_, cancels in rows):
        origins = [engine.dialect.number(spread.mean or TINY) for spread in statistics.spreads]
        statistics = _read(reader, sorted(engine.read(statistics_sql(reader, origins))))
    return statistics


def statistics_sql(reader: Reader, origins: Sequence[str] = ()) -> str:
    """The query of `statistics` for all the reader's axes. `origins` are SQL."""
    filled = any(axis.fill is not None for axis in axes_of(reader.features))
    bare = [replace(f, axes=tuple(replace(a, fill=None) for a in f.axes)) for f in reader.features]
    strict = replace(reader, features=bare)
    values = replace(strict, complete=not filled).values()
    parts = (slice(first, first + AXES_PER_SCAN) for first in range(0, len(values), AXES_PER_SCAN))
    return "\nUNION ALL\n".join(
        reader.dialect.render(
            "statistics",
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


def _read(reader: Reader, rows: Sequence[Row]) -> Statistics:
    _, all_rows, whole_rows, point_rows, lightest, total, *_ = rows[0]
    if reader.weight and lightest is not None and lightest < 0:
        raise InputError(
            f"The weight {reader.weight.column} is negative in some rows. "
            "Filter them out with --where."
        )
    columns = [feature.column for feature in reader.features for _ in feature.axes]
    spreads = (_spread(column, *row[6:11]) for column, row in zip(columns, rows, strict=True))
    found = tuple(spreads) if point_rows else ()
    return Statistics(all_rows, whole_rows or 0, point_rows or 0, float(total or 0), found)


def _spread(
    column: str, weight: float, low: float, high: float, mean: float, deviation: float
) -> Spread:
    if not weight:
        raise InputError(f"{column} has no values. Leave it out of --cols.")
    if max(-low, high) > MAX_VALUE:
        raise InputError(f"{column} has values beyond {MAX_VALUE:g}. Scale them down first.")
    return Spread(float(weight), low, high, mean, deviation)


def has_own_percentiles(dialect: Dialect, points: Points, xs: Sequence[str]) -> bool:
    """Whether the engine's own aggregate can serve. It is much quicker, but takes no weights."""
    small = points.rows * len(xs) <= MAX_HELD_VALUES
    return dialect.has_percentiles and not points.weighted and small


def quartiles_sql(dialect: Dialect, points: Points, xs: Sequence[str]) -> str:
    """A query for `q1`, `q2` and `q3` of each `axis`, which counts `xs` from 1."""
    template = "quartiles" if has_own_percentiles(dialect, points, xs) else "weighted_quartiles"
    return dialect.render(template, points=points.sql, weighted=points.weighted, xs=xs)


def scale(
    engine: Engine,
    reader: Reader,
    statistics: Statistics,
    definition: Definition,
    stored: Sequence[Feature] = (),
    keep_scaling: bool = False,
) -> tuple[Feature, ...]:
    """The reader's features with their axes set from the rows.

    The axes of the `stored` features stay if the rows agree with them to rounding. With
    `keep_scaling`, only their means and deviations follow the rows.
    """
    dialect = engine.dialect
    axes = axes_of(reader.features)
    spreads = dialect.floats_by_dimension(
        ["total", "weight", "low", "high", "mean", "deviation"],
        [(statistics.weight, *astuple(spread)) for spread in statistics.spreads],
    )
    earlier = dialect.floats_by_dimension(
        ["shift", "scale", "mean", "deviation", "fill"], _stored_figures(reader.features, stored)
    )
    unscaled = [
        Axis(fill=None if axis.fill is None else spread.mean)
        for axis, spread in zip(axes, statistics.spreads, strict=True)
    ]
    plain = replace(reader, features=with_axes(reader.features, unscaled))
    sql = scaling_sql(plain, statistics.point_rows, definition, spreads, earlier, keep_scaling)
    scaled = [
        Axis(shift, unit, mean, deviation, None if axis.fill is None else fill)
        for axis, (_, shift, unit, mean, deviation, fill, _) in zip(
            axes, sorted(engine.read(sql)), strict=True
        )
    ]
    return with_axes(reader.features, scaled)


def scaling_sql(
    unscaled: Reader,
    rows: int,
    definition: Definition,
    spreads: str,
    stored: str,
    keep_scaling: bool,
) -> str:
    """The query of `scaling`, over relations of today's `spreads` and the `stored` axes.

    `unscaled` reads the `rows` with missing values at today's means, for their quartiles.
    """
    dialect = unscaled.dialect
    owners = [f for f in unscaled.features for _ in f.axes]
    categories = [i for i, owner in enumerate(owners, 1) if isinstance(owner, Category)]
    numeric = [i for i, owner in enumerate(owners, 1) if not isinstance(owner, Category)]
    quartiles = ""
    method = definition.scale if numeric and not keep_scaling else "none"
    # A distance adds up powers of differences, so n copies of an axis stretch it by a root of n.
    weights = [definition.col_weight.get(owner.column, 1) for owner in owners]
    root = 1 / metric_power(definition.metric)
    stretches = [dialect.number(weight**root) for weight in weights]
    if method == "robust":
        reader = replace(unscaled, unit_length=False)
        points = Points(reader.points(), rows, reader.weight is not None)
        quartiles = quartiles_sql(dialect, points, [f"x{i}" for i in numeric])
    return dialect.render(
        "scaling",
        method=method,
        spreads=spreads,
        stored=stored,
        quartiles=quartiles,
        categories=categories,
        numeric=numeric,
        stretches=stretches if definition.col_weight else None,
        angles=unscaled.unit_length,
        keep_scaling=keep_scaling,
        category_scale=Category.SCALE,
        tiny=TINY,
    )


def _stored_figures(
    features: Sequence[Feature], stored: Sequence[Feature]
) -> Iterable[Sequence[float | None]]:
    """The stored figures of each axis, which are NULL where its feature has other levels."""
    known = {(feature.column, feature.levels): feature.axes for feature in stored}
    for feature in features:
        if axes := known.get((feature.column, feature.levels)):
            yield from map(astuple, axes)
        else:
            yield from [[None] * 5] * len(feature.axes)
