"""Models in the bookkeeping tables of one schema."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from kmeans_sql import names
from kmeans_sql.data.features import Feature
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.catalog import Schema, Table
from kmeans_sql.errors import BusyError
from kmeans_sql.model import Model
from kmeans_sql.options import Definition
from kmeans_sql.sql.dialect import Value


@dataclass(frozen=True)
class Store:
    """The schema must be in the current format: see `migrations`."""

    engine: Engine
    schema: Schema

    def table(self, name: str) -> Table:
        """A bookkeeping table, such as `models` for kmeans_models."""
        return Table(self.schema, f"kmeans_{name}")

    def names(self) -> list[str]:
        return sorted(name for (name,) in self.engine.select(self.table("models"), "model", {}))

    def spelling(self, name: str) -> str:
        """The stored model that differs from this name at most in case, else the name."""
        return names.find(name, self.names()) or name

    def claim(self, name: str) -> Model | None:
        """Hold the model until the transaction ends, and load it if it exists."""
        if not self.engine.lock(self.schema, f"model {name.lower()}"):
            raise BusyError(f"Another run holds the model {name}. Try again later.")
        # The snapshot may be older than the lock. If so this write conflicts, and the run ends.
        self.engine.update(self.table("models"), {"model": name}, {"model": name})
        return self.load(name)

    def load(self, name: str) -> Model | None:
        match = {"model": name}
        columns = "definition, features, in_use, fitted_rows"
        for definition, features, in_use, rows in self.engine.select(
            self.table("models"), columns, match
        ):
            clusters = self.engine.select(
                self.table("clusters"), "tie_order, cluster_id, label", match
            )
            values = self.engine.select(
                self.table("centers"), "cluster_id, dimension, coordinate", match
            )
            centers: dict[int, list[float]] = {}
            for cluster_id, _, coordinate in sorted(values):
                centers.setdefault(cluster_id, []).append(coordinate)
            ids = tuple(cluster_id for _, cluster_id, _ in sorted(clusters))
            return Model(
                name,
                Definition.parse(json.loads(definition)),
                tuple(map(Feature.from_dict, json.loads(features))),
                tuple(tuple(centers[cluster_id]) for cluster_id in ids),
                ids,
                tuple(label for _, _, label in sorted(clusters, key=lambda row: row[1])),
                bool(in_use),
                rows,
            )
        return None

    def save(self, model: Model, fitted_at: datetime) -> None:
        row: dict[str, Value] = {
            "definition": json.dumps(model.definition.given()),
            "features": json.dumps([feature.to_dict() for feature in model.features]),
            "revision": revision(model),
            "in_use": model.in_use,
            "fitted_rows": model.fitted_rows,
            "fitted_at": fitted_at,
        }
        if not self.engine.update(self.table("models"), {"model": model.name}, row):
            self.engine.insert(self.table("models"), ["model", *row], [[model.name, *row.values()]])
        clusters = [(i, order, model.labels[i - 1]) for order, i in enumerate(model.ids, 1)]
        self.replace("clusters", model.name, ["cluster_id", "tie_order", "label"], clusters)
        centers = [(i, d, value) for i in model.ids for d, value in enumerate(model.point(i), 1)]
        self.replace("centers", model.name, ["cluster_id", "dimension", "coordinate"], centers)

    def replace(
        self, table: str, model: str, columns: Sequence[str], rows: Iterable[Sequence[Value]]
    ) -> None:
        """Replace a model's rows in a bookkeeping table."""
        self.engine.delete(self.table(table), {"model": model})
        self.engine.insert(self.table(table), ["model", *columns], ([model, *row] for row in rows))


def revision(model: Model) -> str:
    """Changes with the definition or the scaling, and not with the centres or the labels."""
    parts = [model.definition.given(), [feature.to_dict() for feature in model.features]]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
