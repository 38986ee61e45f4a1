"""The source columns that a model relies on, so that a refresh notices when they change."""

import re
from dataclasses import dataclass, field
from typing import Any, Self

from kmeans_sql.data.features import Feature
from kmeans_sql.data.source import Source
from kmeans_sql.engines.catalog import Column
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.options import Definition
from kmeans_sql.results.context import Context

_FIX = "Mend the source, or fit anew with `kmeans-sql run --replace`."


@dataclass(frozen=True)
class Layout:
    #: The key as it was given or found.
    key: tuple[str, ...]
    #: The source columns of the clusters table, in its order.
    published: tuple[str, ...]
    #: Those and the weight.
    columns: tuple[Column, ...]
    context: Context = field(default_factory=Context)

    @classmethod
    def of(
        cls, source: Source, key: tuple[str, ...], definition: Definition, context: Context
    ) -> Self:
        published = tuple(dict.fromkeys([*key, *definition.cols, *source.kept(definition)]))
        used = dict.fromkeys([*published, *filter(None, [definition.weight])])
        return cls(key, published, tuple(source.columns[name] for name in used), context)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        columns = tuple(Column(**column) for column in stored["columns"])
        context = Context(**stored.get("context", {}))
        return cls(tuple(stored["key"]), tuple(stored["published"]), columns, context)

    def key_kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns if column.name in self.key}

    def check(self, source: Source, model: Model) -> None:
        """Refuse a source that has lost a column, or whose new type changes what one means."""
        as_text = [feature.column for feature in model.features if feature.is_text]
        for old in self.columns:
            new = source.columns.get(old.name)
            if new is None:
                raise InputError(f"The column {old.name} is no longer in {source}. {_FIX}")
            if not _can_stand_for(new, old, old.name in as_text):
                raise InputError(f"{old.name} has changed from {old.type} to {new.type}. {_FIX}")


def features_on(source: Source, model: Model) -> tuple[Feature, ...]:
    """The model's features with the names and types that a source gives them."""
    found = []
    for feature in model.features:
        column = source.column(feature.column)
        if column.kind != "number" and not feature.is_text:
            raise InputError(
                f"{column.name} is {column.type} in {source}, but {model.name} needs a number. "
                "Cast it in a view or a --query."
            )
        found.append(feature.on(column))
    return tuple(found)


def _can_stand_for(new: Column, old: Column, as_text: bool) -> bool:
    """A number may not lose its fraction, nor gain one where its text is a category."""
    if new.kind != old.kind:
        return False
    if new.kind != "number":
        return new.kind != "other" or new.type == old.type
    return _detail(new) == _detail(old) if as_text else _detail(new) >= _detail(old)


def _detail(column: Column) -> int:
    """0 for a flag, 1 for a whole number and 2 for one with a fraction."""
    spelling = column.type.lower()
    return 0 if re.match("bool|bit", spelling) else 1 if "int" in spelling else 2
