"""A source made ready for fitting: held still, encoded, counted and scaled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from kmeans_sql.data.encoding import check_columns, check_values, encode
from kmeans_sql.data.features import Feature, axes_of
from kmeans_sql.data.points import Points, Reader
from kmeans_sql.data.scaling import scale
from kmeans_sql.data.source import Key, Source, open_source
from kmeans_sql.data.statistics import Census, take_census
from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import InputError, TooFewPointsError
from kmeans_sql.options import Definition, check_size

#: How much of a model's features follows today's rows. Each includes those before it.
Renewal = Literal["descriptions", "scaling", "categories"]


@dataclass(frozen=True)
class Dataset:
    """Valid until the transaction that prepared it ends."""

    engine: Engine
    source: Source
    key: Key
    reader: Reader
    census: Census

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(self.reader.features)

    @property
    def points(self) -> Points:
        return Points(self.reader.points(), self.census.point_rows, self.reader.weight is not None)

    @cached_property
    def has_unique_key(self) -> bool:
        """Whether there is a key, and it tells every row apart. That may take a scan."""
        columns = [self.source.column(name) for name in self.key.columns]
        if self.key.unique or not columns:
            return bool(columns)
        return self.engine.is_unique(self.source.relation, columns)

    def with_features(self, features: Sequence[Feature]) -> Self:
        return replace(self, reader=replace(self.reader, features=features))

    def too_few_points(self, k: int, distinct: int) -> TooFewPointsError:
        fix = f"Use --k {distinct} or fewer." if distinct else "It has no usable rows."
        noun = "direction" if self.reader.unit_length else "point"
        return TooFewPointsError(
            f"Cannot form {k} clusters: {self.source} has only {distinct} distinct "
            f"{noun}{'' if distinct == 1 else 's'}. {fix}"
        )


def prepare(
    engine: Engine,
    source: Source,
    definition: Definition,
    k: int,
    stored: Sequence[Feature] = (),
    renew: Renewal = "categories",
) -> Dataset:
    """Read the source for a fit of up to k clusters, and `renew` any `stored` features."""
    check_columns(source, definition)
    check_size(k, len(definition.cols))
    engine.progress(f"Reading {source}")
    source, key = open_source(engine, source, definition)
    features = stored
    if renew == "categories":
        features = _fillable(encode(engine, source, definition), definition)
    check_size(k, len(axes_of(features)))
    check_values(engine, source, features)
    weight, unit_length = source.weight(definition), definition.metric == "cosine"
    reader = Reader(engine.dialect, source.relation, features, weight, unit_length)
    census = take_census(engine, reader)
    if definition.missing == "error" and census.whole_rows < census.rows:
        raise InputError(
            f"{census.rows - census.whole_rows:,} rows of {source} have NULL, NaN or Infinity in "
            "--cols. Mend them, or use --missing skip or mean."
        )
    reader = replace(reader, complete=census.whole_rows == census.rows)
    dataset = Dataset(engine, source, key, reader, census)
    if not census.point_rows:
        raise dataset.too_few_points(k, 0)
    scaled = scale(engine, reader, census, definition.scale, stored, renew == "descriptions")
    return dataset.with_features(scaled)


def _fillable(features: list[Feature], definition: Definition) -> list[Feature]:
    """Mark the axes that take a fill. Scaling sets its value."""
    if definition.missing != "mean":
        return features
    return [replace(f, axes=tuple(replace(a, fill=0.0) for a in f.axes)) for f in features]
