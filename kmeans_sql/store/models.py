"""Models in the bookkeeping tables of one schema."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from kmeans_sql import names
from kmeans_sql.backends.bookkeeping import Bookkeeping
from kmeans_sql.backends.catalog import Schema, find_schema
from kmeans_sql.backends.dialect import Value
from kmeans_sql.backends.engine import Engine, Row
from kmeans_sql.data.features import Feature
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.model import Model
from kmeans_sql.options import Definition
from kmeans_sql.store.layout import Layout
from kmeans_sql.store.migrations import migrate, stored_format

#: The bookkeeping tables whose rows belong to a model, without their prefix.
MODEL_TABLES = ("run_clusters", "runs", "tables", "centers", "clusters", "models")
#: The query that 0.1.0 stored for `rfm`, around its orders, and the labels that it generated.
_RFM_QUERY = re.compile(
    r"(?s) END AS paid\nFROM (\(\n.*?\n\) AS source|[^\n]+)\n.*\) AS order_lines\n.*\) AS totals\Z"
)
_GENERATED = re.compile(
    r"Cluster \d+|(Active|Lapsing|Dormant) (high|mid|low) value"
    r"( \((\d+|(more|less) recent|(more|fewer) orders|(lower|higher) spend)\))?"
)


@dataclass(frozen=True)
class Store:
    """The models of one schema, which must be in the current format: see `migrations`."""

    engine: Engine
    schema: Schema

    @property
    def tables(self) -> Bookkeeping:
        """The bookkeeping tables."""
        return self.engine.bookkeeping(self.schema)

    def names(self) -> list[str]:
        """The names of the stored models, in order."""
        return sorted(name for (name,) in self.tables.select("models", "model", {}))

    def spelling(self, name: str) -> str:
        """The stored model that differs from this name at most in case, else the name."""
        return names.find(name, self.names()) or name

    def claim(self, name: str) -> Model | None:
        """Hold the model until the transaction ends, and load it if it exists."""
        if not self.engine.lock(self.schema, model_lock(name)):
            raise BusyError(f"Another run holds the model {name}. Try again later.")
        # The snapshot may be older than the lock. If so this write conflicts, and the run ends.
        self.tables.update("models", {"model": name}, {"model": name})
        return self.load(name)

    def load(self, name: str) -> Model | None:
        """One state of the model, even while another connection publishes the next."""
        match = {"model": name}
        columns = "definition, features, layout, in_use, fitted_rows, fitted_at"
        while found := self.tables.select("models", columns, match):
            clusters = self.tables.select("clusters", "tie_order, cluster_id, label", match)
            values = self.tables.select("centers", "cluster_id, dimension, coordinate", match)
            if found == self.tables.select("models", columns, match):
                return _assemble(name, found[0], sorted(clusters), sorted(values))
        return None

    def layout(self, name: str) -> Layout:
        """Read a model's layout."""
        return Layout.from_dict(json.loads(self._value(name, "layout")))

    def fitted_at(self, name: str) -> datetime:
        """When a model was last published."""
        return in_utc(self._value(name, "fitted_at"))

    def revision(self, name: str) -> str:
        """The stored `revision_of` a model. 0.1.0 computed it from the scaling too."""
        return str(self._value(name, "revision"))

    def _value(self, name: str, column: str) -> Any:
        for (value,) in self.tables.select("models", column, {"model": name}):
            return value
        raise names.unknown(name, self.names(), "model")

    def save(self, model: Model, layout: Layout, fitted_at: datetime) -> None:
        """Store a model, in place of any that has its name."""
        row: dict[str, Value] = {
            "definition": json.dumps(model.definition.given()),
            "features": json.dumps([feature.to_dict() for feature in model.features]),
            "layout": layout_json(model, layout),
            "revision": revision_of(model, layout),
            "in_use": model.in_use,
            "fitted_rows": model.fitted_rows,
            "fitted_at": fitted_at,
        }
        if not self.tables.update("models", {"model": model.name}, row):
            self.tables.insert("models", ["model", *row], [[model.name, *row.values()]])
        clusters = [(i, order, model.labels[i - 1]) for order, i in enumerate(model.ids, 1)]
        self._replace_rows("clusters", model.name, ["cluster_id", "tie_order", "label"], clusters)
        centers = [(i, d, value) for i in model.ids for d, value in enumerate(model.point(i), 1)]
        self._replace_rows(
            "centers", model.name, ["cluster_id", "dimension", "coordinate"], centers
        )

    def rename(self, model: Model, cluster_id: int, label: str) -> Model:
        """Store a label that the user gave, and return the model with it."""
        labels = tuple(label if i == cluster_id else old for i, old in enumerate(model.labels, 1))
        model = replace(model, labels=labels, named=tuple(sorted({*model.named, cluster_id})))
        match: dict[str, Value] = {"model": model.name}
        layout = layout_json(model, self.layout(model.name))
        self.tables.update("models", match, {"layout": layout})
        match["cluster_id"] = cluster_id
        self.tables.update("clusters", match, {"label": label})
        return model

    def _replace_rows(
        self, table: str, model: str, columns: Sequence[str], rows: Iterable[Sequence[Value]]
    ) -> None:
        """Replace a model's rows in a bookkeeping table."""
        self.tables.delete(table, {"model": model})
        self.tables.insert(table, ["model", *columns], ([model, *row] for row in rows))


def layout_json(model: Model, layout: Layout) -> str:
    """The column `layout` of kmeans_models."""
    orders = {"orders": model.orders} if model.orders else {}
    return json.dumps({**asdict(layout), "named": model.named, **orders})


def revision_of(model: Model, layout: Layout) -> str:
    """A hash of what a procedure compiles in. It reads the centres, scaling and labels."""
    features = [(f.kind, f.column, f.type, f.levels) for f in model.features]
    columns = [asdict(column) for column in layout.columns]
    parts = [model.definition.given(), features, layout.key, layout.published, columns, model.ids]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def model_lock(name: str) -> str:
    """The name of the lock that whatever changes a model holds."""
    return f"model {name.lower()}"


def open_store(engine: Engine, schema: str | None) -> Store | None:
    """The schema's models, if it has bookkeeping tables. None are created."""
    place = find_schema(engine, schema)
    if not stored_format(engine, place):
        return None
    migrate(engine, place)
    return Store(engine, place)


def find_model(engine: Engine, schema: str | None, name: str) -> tuple[Store, Model]:
    """The stored model that a user names."""
    store = open_store(engine, schema)
    model = store and store.load(store.spelling(name))
    if not store or not model:
        raise no_model(engine, name, store.names() if store else [])
    return store, model


def no_model(engine: Engine, name: str, known: Sequence[str]) -> InputError:
    """The error for a name that no stored model has."""
    error = names.unknown(name, known, "model", engine.location)
    advice = " Fit one with `kmeans-sql run`, or name the --schema that holds it."
    return error if known else InputError(f"{error}{advice}")


def in_utc(moment: datetime) -> datetime:
    """Give a stored time its zone, which is UTC."""
    return moment.replace(tzinfo=UTC)


def _assemble(name: str, row: Row, clusters: Sequence[Row], values: Sequence[Row]) -> Model:
    definition, features, layout = map(json.loads, row[:3])
    in_use, rows, _ = row[3:]
    kinds = {column["name"]: column["kind"] for column in layout["columns"]}
    centers: dict[int, list[float]] = {}
    for cluster_id, _, coordinate in values:
        centers.setdefault(cluster_id, []).append(coordinate)
    labels = {cluster_id: label for _, cluster_id, label in clusters}
    if "named" not in layout:
        layout |= _unrecorded(definition, labels)
    return Model(
        name,
        Definition.parse(definition),
        tuple(Feature.from_dict(stored, kinds[stored["column"]]) for stored in features),
        tuple(tuple(centers[cluster_id]) for cluster_id in labels),
        tuple(labels),
        tuple(labels[cluster_id] for cluster_id in sorted(labels)),
        bool(in_use),
        rows,
        tuple(layout["named"]),
        layout.get("orders"),
    )


def _unrecorded(definition: Mapping[str, Any], labels: Mapping[int, str]) -> dict[str, Any]:
    """What 0.1.0 left out of a layout, recognised from the labels and the query that it wrote."""
    orders = _RFM_QUERY.search(definition.get("query", ""))
    return {
        "named": sorted(i for i, label in labels.items() if not _GENERATED.fullmatch(label)),
        "orders": orders[1] if orders else None,
    }
