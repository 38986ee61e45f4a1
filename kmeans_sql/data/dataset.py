"""A source made ready for a fit: its features chosen, its values checked and its axes scaled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from kmeans_sql.backends.catalog import Column
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.columns import check_columns
from kmeans_sql.data.features import Axis, Category, Feature, Log, Ordinal, axes_of, on_a_line
from kmeans_sql.data.points import Points
from kmeans_sql.data.scaling import Statistics, measure_columns, scale
from kmeans_sql.data.snapshot import Snapshot, read_as
from kmeans_sql.data.source import Source, open_source
from kmeans_sql.errors import InputError
from kmeans_sql.options import Definition, check_size

#: How much of a model's features follows today's rows. Each includes those before it.
Renewal = Literal["nothing", "descriptions", "scaling", "categories"]
MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Dataset(Snapshot):
    """A snapshot whose values have been checked and measured, so that it is ready to fit."""

    statistics: Statistics

    @property
    def points(self) -> Points:
        """The rows that take part in a fit, as scaled points."""
        return Points(
            self.reader.points(), self.statistics.point_rows, self.reader.weight is not None
        )

    def with_features(self, features: Sequence[Feature]) -> Self:
        """The same rows under another scaling."""
        return replace(self, reader=replace(self.reader, features=features))


def prepare(
    engine: Engine,
    source: Source,
    definition: Definition,
    k: int,
    stored: Sequence[Feature] = (),
    renew: Renewal = "categories",
) -> Dataset:
    """Read the source for a fit of up to k clusters, and `renew` any `stored` features."""
    check_columns(engine.dialect, source, definition)
    check_size(k, len(definition.cols))
    engine.progress(f"Reading {source}")
    source, key = open_source(engine, source, definition)
    features = stored
    if renew == "categories":
        features = _fillable(encode(engine, source, definition), definition)
    check_size(k, len(axes_of(features)))
    check_values(engine, source, features)
    reader = read_as(engine, source, definition, features)
    statistics = measure_columns(engine, reader)
    if definition.missing == "error" and statistics.whole_rows < statistics.rows:
        incomplete = statistics.rows - statistics.whole_rows
        raise InputError(
            f"{incomplete:,} rows of {source} have NULL, NaN or Infinity in "
            "--cols. Mend them, or use --missing skip or mean."
        )
    reader = replace(reader, complete=statistics.whole_rows == statistics.rows)
    dataset = Dataset(engine, source, key, reader, statistics.rows, statistics)
    if not statistics.point_rows:
        raise dataset.too_few_points(k, 0)
    scaled = scale(engine, reader, statistics, definition, stored, renew == "descriptions")
    return dataset.with_features(scaled)


def _fillable(features: list[Feature], definition: Definition) -> list[Feature]:
    """Mark the axes that take a fill. Scaling sets its value."""
    if definition.missing != "mean":
        return features
    return [replace(f, axes=tuple(replace(a, fill=0.0) for a in f.axes)) for f in features]


def encode(engine: Engine, source: Source, definition: Definition) -> list[Feature]:
    """The features, not yet scaled."""
    features: list[Feature] = []
    for column in map(source.column, definition.cols):
        if column.name in definition.categorical:
            levels = _categories(engine, source, column)
            axes = (Axis(),) * len(levels)
            features.append(Category(column.name, column.type, levels, axes, column.kind))
        elif column.name in definition.ordinal:
            levels = definition.ordinal[column.name]
            features.append(Ordinal(column.name, column.type, levels, domain=column.kind))
        elif column.name in definition.log:
            features.append(Log(column.name, column.type, domain=column.kind))
        else:
            features += filter(None, [on_a_line(engine.dialect, column)])
    return features


def check_values(engine: Engine, source: Source, features: Sequence[Feature]) -> None:
    """Refuse a value that is there but cannot be encoded, rather than skip its row."""
    for feature in features:
        column = engine.dialect.quote(feature.column)
        if invalid := feature.invalid(engine.dialect, column):
            text = engine.dialect.macro("as_text", column, feature.type)
            value = engine.value(f"SELECT MIN({text}) FROM {source.relation} AS s WHERE {invalid}")
            if value is not None:
                fix = (
                    f"--ordinal lists only {', '.join(feature.levels)}. Add it there"
                    if feature.is_text
                    else "--log needs values above -1. Leave the column out of --log"
                )
                rest = f"but {fix}, or filter it out with --where."
                raise InputError(
                    f"{feature.column} holds {value!r}, {rest}",
                    recorded=f"{feature.column} holds a value that cannot be used, {rest}",
                )


def _categories(engine: Engine, source: Source, column: Column) -> tuple[str, ...]:
    name = column.name
    dialect = engine.dialect
    shape = {"column": dialect.quote(name), "type": column.type, "count": MAX_CATEGORIES + 1}
    rows = engine.read(dialect.render("categories", relation=source.relation, **shape))
    if len(rows) > MAX_CATEGORIES:
        raise InputError(
            f"{name} has more than {MAX_CATEGORIES} categories. Group the rare ones in a view "
            "or a --query, or leave the column out."
        )
    if not rows:
        raise InputError(f"{name} has no values in {source}. Leave it out of --cols.")
    return tuple(sorted(level for (level,) in rows))
