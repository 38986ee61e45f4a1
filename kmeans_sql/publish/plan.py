"""What a command on a stored model will read and write, checked before any row is read."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.model import Model
from kmeans_sql.publish.tables import (
    KEPT_ROLES,
    Output,
    hold_table,
    is_read,
    named_table,
    plan_output,
    plan_outputs,
    writer_of,
)
from kmeans_sql.store.layout import Layout, features_on
from kmeans_sql.store.models import Store
from kmeans_sql.store.versions import Version

OFFERS = "Rename it, or overwrite it with `refresh --replace`."


@dataclass(frozen=True)
class Plan:
    """What a refresh will read and write, checked against the catalog. No row has been read."""

    store: Store
    model: Model
    source: Source
    layout: Layout
    outputs: dict[str, Output]

    @classmethod
    def of(cls, store: Store, version: Version, source: Source, overwrite: bool = False) -> Self:
        """Plan to publish a version's model anew, or refuse a source or an output that changed."""
        model = version.model
        layout = version.layout
        layout.context.check(store.engine, store.schema, model.definition)
        layout.check(source, model)
        outputs = plan_outputs(store, model.name, source, overwrite, bool(layout.key), OFFERS)
        model = replace(model, features=features_on(source, model), in_use=True)
        return cls(store, model, source, layout, outputs)


@dataclass(frozen=True)
class AnswerTable:
    """The table that --output names. It is neither the model's source nor any model's result."""

    store: Store
    model: str
    table: Table
    fitted_on: Source | None

    @classmethod
    def named(cls, store: Store, model: Model, name: str, schema: str | None) -> Self:
        """Look the names up. Call this outside a transaction, since the source may be gone."""
        fitted_on = None
        with suppress(InputError):
            fitted_on = find_source(store.engine, model)
        return cls(
            store, model.name, named_table(store.engine, name, schema, "--output"), fitted_on
        )

    def plan(self, role: str, source: Source, overwrite: bool) -> Output:
        """Hold the table for rows that come from `source`, or refuse it."""
        store = self.store
        name = self.table.name
        hold_table(store.engine, self.table)
        advice = ("--output", "Use another --output, or add --replace.")
        output = plan_output(store, self.model, role, self.table, source, overwrite, *advice)
        if not output.exists:
            return output
        owner, held = writer_of(store, output.table) or (self.model, role)
        if held in KEPT_ROLES:
            raise InputError(f"{name} holds the {held} of {owner}. Use another --output.")
        if self.fitted_on and is_read(store, self.fitted_on, output.table):
            raise InputError(f"{name} is the source of {self.model}. Use another --output.")
        return output


def find_source(engine: Engine, model: Model) -> Source:
    """Look up the rows that a model is fitted on."""
    definition = model.definition
    return Source.find(engine, definition.table, definition.query, definition.where)
