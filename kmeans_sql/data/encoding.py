"""Choosing each column's feature, and refusing columns and values that have none."""

from collections.abc import Sequence

from kmeans_sql.data.features import Axis, Category, Feature, Log, Ordinal
from kmeans_sql.data.source import Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.catalog import Column
from kmeans_sql.errors import InputError
from kmeans_sql.options import Definition

MAX_CATEGORIES = 100


def check_columns(source: Source, definition: Definition) -> None:
    """Everything that can be refused without reading a row."""
    special = [*definition.log, *definition.categorical, *definition.ordinal]
    for name in special:
        if name not in definition.cols:
            raise InputError(f"{name} is not in --cols. Add it there too.")
        if special.count(name) > 1:
            raise InputError(f"Give {name} to only one of --log, --categorical and --ordinal.")
    for column in map(source.column, definition.cols):
        if column.kind != "number" and column.name not in special[len(definition.log) :]:
            raise InputError(
                f"{column.name} is {column.type}, not a number. Leave it out of --cols, or "
                "name it in --categorical or --ordinal as well."
            )
    if definition.weight and (weight := source.column(definition.weight)).kind != "number":
        raise InputError(f"--weight needs a number, but {weight.name} is {weight.type}.")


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
        else:
            kind = Log if column.name in definition.log else Feature
            features.append(kind(column.name, column.type, domain=column.kind))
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
    name, dialect = column.name, engine.dialect
    shape = {"column": dialect.quote(name), "type": column.type, "count": MAX_CATEGORIES + 1}
    rows = engine.query(dialect.render("categories", relation=source.relation, **shape))
    if len(rows) > MAX_CATEGORIES:
        raise InputError(
            f"{name} has more than {MAX_CATEGORIES} categories. Group the rare ones in a view "
            "or a --query, or leave the column out."
        )
    if not rows:
        raise InputError(f"{name} has no values in {source}. Leave it out of --cols.")
    return tuple(sorted(level for (level,) in rows))
