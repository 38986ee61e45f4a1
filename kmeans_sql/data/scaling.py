"""Each axis's origin and unit. The rules are `scaling.sql`, which procedures run too."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace

from kmeans_sql.data.features import TINY, Axis, Category, Feature, axes_of, with_axes
from kmeans_sql.data.points import Points, Reader
from kmeans_sql.data.quartiles import quartiles_sql
from kmeans_sql.data.statistics import Census
from kmeans_sql.engines.base import Engine


def scale(
    engine: Engine,
    reader: Reader,
    census: Census,
    method: str,
    stored: Sequence[Feature] = (),
    keep_scaling: bool = False,
) -> tuple[Feature, ...]:
    """The reader's features with their axes set from the rows.

    The axes of the `stored` features stay if the rows agree with them to rounding. With
    `keep_scaling`, only their means and deviations follow the rows.
    """
    dialect, axes = engine.dialect, axes_of(reader.features)
    spreads = dialect.floats_by_dimension(
        ["total", "weight", "low", "high", "mean", "deviation"],
        [(census.weight, *astuple(spread)) for spread in census.spreads],
    )
    earlier = dialect.floats_by_dimension(
        ["shift", "scale", "mean", "deviation", "fill"], _stored_figures(reader.features, stored)
    )
    unscaled = [
        Axis(fill=None if axis.fill is None else spread.mean)
        for axis, spread in zip(axes, census.spreads, strict=True)
    ]
    plain = replace(reader, features=with_axes(reader.features, unscaled))
    sql = scaling_sql(plain, census.point_rows, method, spreads, earlier, keep_scaling)
    scaled = [
        Axis(shift, unit, mean, deviation, None if axis.fill is None else fill)
        for axis, (_, shift, unit, mean, deviation, fill, _) in zip(
            axes, sorted(engine.query(sql)), strict=True
        )
    ]
    return with_axes(reader.features, scaled)


def scaling_sql(
    unscaled: Reader, rows: int, method: str, spreads: str, stored: str, keep_scaling: bool
) -> str:
    """The query of `scaling.sql`, over relations of today's `spreads` and the `stored` axes.

    `unscaled` reads the `rows` with missing values at today's means, for their quartiles.
    """
    dialect, owners = unscaled.dialect, [f for f in unscaled.features for _ in f.axes]
    categories = [i for i, owner in enumerate(owners, 1) if isinstance(owner, Category)]
    numeric = [i for i, owner in enumerate(owners, 1) if not isinstance(owner, Category)]
    quartiles = ""
    if not numeric or keep_scaling:
        method = "none"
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
