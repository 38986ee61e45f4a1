"""What a source meant in the session that fitted it, so that another session reads the same."""

import re
from dataclasses import dataclass, field
from typing import Self

from kmeans_sql import names
from kmeans_sql.data.source import Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.catalog import Schema
from kmeans_sql.errors import InputError
from kmeans_sql.options import Definition

_STRING_OR_COMMENT = re.compile(r"'[^']*'|--.*|(?s:/\*.*?\*/)")
#: A name with no schema, in a place where a table can stand.
_BARE_NAME = re.compile(
    r"""(?ix) (?: \b(?:from|join|only|table)\b | [,(] ) \s*
    (?= (?: "([^"]+)" | `([^`]+)` | \[([^]]+)] | (\w++) ) (?! \s*\. ) )"""
)


@dataclass(frozen=True)
class Context:
    """A model that 0.1.0 stored has an empty one, until it is next published."""

    #: See `Engine.settings`.
    settings: dict[str, str] = field(default_factory=dict)
    #: The schema of each table that the user's SQL names without one. The model's own is "".
    tables: dict[str, str] = field(default_factory=dict)
    #: See `Engine.limited_role`. None if that is not known.
    limited_role: str | None = None

    @classmethod
    def of(cls, engine: Engine, home: Schema, source: Source, definition: Definition) -> Self:
        """This session's, for a model in the schema `home`. Call it inside a transaction."""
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
