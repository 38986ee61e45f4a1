"""What a refresh reads and writes, whether the driver runs it or a procedure does."""

from dataclasses import dataclass, replace
from typing import Self

from kmeans_sql.data.source import Source
from kmeans_sql.engines.base import Engine
from kmeans_sql.model import Model
from kmeans_sql.results.layout import Layout, features_on
from kmeans_sql.results.outputs import Output
from kmeans_sql.results.publish import clear_outputs
from kmeans_sql.results.store import Store

OFFERS = "Rename it, or overwrite it with `refresh --replace`."


@dataclass(frozen=True)
class Plan:
    """Checked against the catalog. No row has been read."""

    store: Store
    model: Model
    source: Source
    layout: Layout
    outputs: dict[str, Output]

    @classmethod
    def of(cls, store: Store, model: Model, source: Source, overwrite: bool = False) -> Self:
        layout = store.layout(model.name)
        layout.context.check(store.engine, store.schema, model.definition)
        layout.check(source, model)
        outputs = clear_outputs(store, model.name, source, overwrite, bool(layout.key), OFFERS)
        model = replace(model, features=features_on(source, model), in_use=True)
        return cls(store, model, source, layout, outputs)


def find_source(engine: Engine, model: Model) -> Source:
    definition = model.definition
    return Source.find(engine, definition.table, definition.query, definition.where)
