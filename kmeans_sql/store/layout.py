"""What a model relies on in its source and its session, so that a refresh notices a change."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from kmeans_sql import names
from kmeans_sql.backends.catalog import Column, Schema
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.features import Feature
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.options import Definition

_STRING_OR_COMMENT = re.compile(r"'[^']*'|--.*|(?s:/\*.*?\*/)")
#: A name with no schema, in a place where a table can stand.
_BARE_NAME = re.compile(
    r"""(?ix) (?: \b(?:from|join|only|table)\b | [,(] ) \s*
    (?= (?: "([^"]+)" | `([^`]+)` | \[([^]]+)] | (\w++) ) (?! \s*\. ) )"""
)
_FIX = "Mend the source, or fit anew with `kmeans-sql run --replace`."


@dataclass(frozen=True)
class Context:
    """What a session adds to the meaning of a model's SQL.

    A model that 0.1.0 stored has an empty one, until it is next published.
    """

    #: See `Engine.settings`.
    settings: dict[str, str] = field(default_factory=dict)
    #: The schema of each table that the user's SQL names without one. The model's own is "".
    tables: dict[str, str] = field(default_factory=dict)
    #: See `Engine.limited_role`. None if that is not known.
    limited_role: str | None = None

    @classmethod
    def of(cls, engine: Engine, home: Schema, source: Source, definition: Definition) -> Self:
        """Read this session's context, inside a transaction, for a model in the schema `home`."""
        role = engine.limited_role(source.select(engine, definition.cols))
        return cls(engine.settings(), bare_tables(engine, home, definition), role)

    def check(self, engine: Engine, home: Schema, definition: Definition) -> None:
        """Refuse a session in which the model's SQL names other tables."""
        found = bare_tables(engine, home, definition) if self.tables else {}
        for name, schema in self.tables.items():
            if found.get(name, schema) != schema:
                then, now = (place or ".".join(home.label) for place in (schema, found[name]))
                raise InputError(
                    f"{definition.model} was fitted on {then}.{name}, but here {name} means "
                    f"{now}.{name}. Search {then} first, or write the schema in the SQL and fit "
                    "anew with `kmeans-sql run --replace`."
                )


def bare_tables(engine: Engine, home: Schema, definition: Definition) -> dict[str, str]:
    """The `tables` of this session's context."""
    sql = _STRING_OR_COMMENT.sub(" ", f"{definition.query or ''}\n{definition.where or ''}")
    words = {"".join(spellings) for spellings in _BARE_NAME.findall(sql)}
    found: dict[str, str] = {}
    for schema in engine.schemas() if words else ():
        if schema.searched:
            tables = [table.name for table in engine.tables(schema)]
            # Each PostgreSQL session has a temporary schema with a number of its own.
            place = (
                "" if schema == home else re.sub(r"^(pg_temp)_\d+$", r"\1", ".".join(schema.label))
            )
            for word in sorted(words):
                if name := names.find(word, tables):
                    found[name] = place
                    words.remove(word)
    return found


@dataclass(frozen=True)
class Layout:
    """What a model remembers of its source: the key, and the columns that it uses."""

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
        """The layout of a source under a definition."""
        published = tuple(dict.fromkeys([*key, *definition.cols, *source.kept(definition)]))
        used = dict.fromkeys([*published, *filter(None, [definition.weight])])
        return cls(key, published, tuple(source.columns[name] for name in used), context)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Read a layout as a model stores it."""
        columns = tuple(Column(**column) for column in stored["columns"])
        context = Context(**stored.get("context", {}))
        return cls(tuple(stored["key"]), tuple(stored["published"]), columns, context)

    def typed(self, features: Sequence[dict[str, Any]]) -> tuple[Feature, ...]:
        """Read features as a model stores them, which is without the kind of their columns."""
        kinds = {column.name: column.kind for column in self.columns}
        return tuple(Feature.from_dict(stored, kinds[stored["column"]]) for stored in features)

    def key_kinds(self) -> dict[str, str]:
        """The kind of each of the key's columns."""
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
        if not feature.takes(column):
            raise InputError(
                f"{column.name} is {column.type} in {source}, but {model.name} needs "
                f"{feature.needs}. Cast it in a view or a --query."
            )
        found.append(feature.on(column))
    return tuple(found)


def _can_stand_for(new: Column, old: Column, as_text: bool) -> bool:
    """Whether a new type means the same: no fraction is lost, nor gained in a category."""
    if new.kind != old.kind:
        return False
    if new.kind != "number":
        return new.kind != "other" or new.type == old.type
    return _detail(new) == _detail(old) if as_text else _detail(new) >= _detail(old)


def _detail(column: Column) -> int:
    """0 for a flag, 1 for a whole number and 2 for one with a fraction."""
    spelling = column.type.lower()
    return 0 if re.match("bool|bit", spelling) else 1 if "int" in spelling else 2
