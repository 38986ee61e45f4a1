"""Models in the bookkeeping tables of one schema."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from datetime import UTC, datetime

from kmeans_sql import names
from kmeans_sql.backends.bookkeeping import Bookkeeping, Values
from kmeans_sql.backends.catalog import Schema, find_schema
from kmeans_sql.backends.dialect import Value
from kmeans_sql.backends.engine import Engine
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.model import Model
from kmeans_sql.options import OPTIONS, Definition, Orders, flag
from kmeans_sql.results import VersionEntry
from kmeans_sql.store import format1
from kmeans_sql.store.layout import Layout
from kmeans_sql.store.migrations import current_format, stored_format
from kmeans_sql.store.versions import NO_GROUP, Segment, Segments, Version

#: The bookkeeping tables whose rows belong to a model, without their prefix.
MODEL_TABLES = (
    *("version_centers", "version_groups", "version_clusters", "versions"),
    *("run_clusters", "runs", "tables", "centers", "clusters", "models"),
)
_ENTRY_COLUMNS = [column.name for column in fields(VersionEntry)]


@dataclass(frozen=True)
class Store:
    """The models of one schema. Only one in the current format can be changed."""

    engine: Engine
    schema: Schema
    format: int = field(default_factory=current_format)

    @property
    def tables(self) -> Bookkeeping:
        """The bookkeeping tables."""
        return self.engine.bookkeeping(self.schema)

    def names(self) -> list[str]:
        """The names of the stored models, in order."""
        return sorted(name for (name,) in self.tables.select("models", "model", {}))

    def without_versions(self) -> list[str]:
        """The names of the models that await their upgrade."""
        tables = self.tables
        upgraded = tables.select("versions", "model", {"version": 1})
        return sorted(name for (name,) in {*tables.select("models", "model", {})} - {*upgraded})

    def spelling(self, name: str) -> str:
        """The stored model that differs from this name at most in case, else the name."""
        return names.find(name, self.names()) or name

    def hold(self, name: str) -> None:
        """Keep other runs off the model until the transaction ends."""
        if not self.engine.lock(self.schema, model_lock(name)):
            raise BusyError(f"Another run holds the model {name}. Try again later.")
        # The snapshot may be older than the lock. If so this write conflicts, and the run ends.
        self.tables.update("models", {"model": name}, {"model": name})

    def claim(self, name: str) -> Version | None:
        """Hold the model, and load its latest version if it exists."""
        self.hold(name)
        latest = self.load(name)
        return latest and latest.usable()

    def log(self, name: str) -> tuple[VersionEntry, ...]:
        """The entries of a model's versions, in order. One that awaits its upgrade has none."""
        return self._log(self.tables, name)

    def _log(self, tables: Bookkeeping, name: str) -> tuple[VersionEntry, ...]:
        if self.format == 1:
            return ()
        rows = tables.select("versions", ", ".join(_ENTRY_COLUMNS), {"model": name})
        return tuple(
            replace(
                entry,
                as_of_given=bool(entry.as_of_given),
                published_at=in_utc(entry.published_at),
                unique_key=None if entry.unique_key is None else bool(entry.unique_key),
            )
            for entry in (VersionEntry(*row) for row in sorted(rows))
        )

    def load(self, name: str, number: int | None = None) -> Version | None:
        """A version of a model, by default the latest. It is whole, since none ever changes."""
        tables = self.tables
        log = self._log(tables, name)[:number]
        if not log:
            return format1.load(tables, name)
        own: Values = {"model": name, "version": len(log)}
        fit: Values = {"model": name, "version": log[-1].fitted_in}
        texts = tables.select("versions", "definition, layout", own)
        clusters = tables.select("version_clusters", "cluster_id, label, row_count, sse", own)
        groups = tables.select("version_groups", "features", fit)
        centers = sorted(
            tables.select("version_centers", "tie_order, cluster_id, coordinates", fit)
        )
        in_use = tables.select("models", "in_use", {"model": name})
        if not in_use:
            return None
        options, stored_layout = map(json.loads, texts[0])
        layout = Layout.from_dict(stored_layout)
        segments = {i: Segment(*figures) for i, *figures in sorted(clusters)}
        model = Model(
            name,
            Definition.parse({n: value for n, value in options.items() if n in OPTIONS}),
            layout.typed(json.loads(groups[0][0])),
            tuple(tuple(map(float, json.loads(point))) for _, _, point in centers),
            tuple(cluster_id for _, cluster_id, _ in centers),
            tuple(segment.label for segment in segments.values()),
            bool(in_use[0][0]),
            log[-1].fitted_rows,
            tuple(stored_layout["named"]),
            stored_layout["orders"] and Orders(**stored_layout["orders"]),
        )
        unknown = tuple(flag(n) for n, value in options.items() if value and n not in OPTIONS)
        return Version(log, model, layout, segments, unknown)

    def earlier(self, latest: Version, number: int) -> Version:
        """The version with a number that a user gave."""
        name = latest.model.name
        found = self.load(name, number) if number <= latest.number else None
        if found is None:
            raise InputError(f"{name} has no version {number}. Its latest is {latest.number}.")
        return found.usable()

    def segments(self, latest: Version) -> dict[int, Segments]:
        """The labels and sizes in each of a model's versions."""
        if latest.number == 1:
            return {1: latest.segments}
        columns = "version, cluster_id, label, row_count, sse"
        rows = self.tables.select("version_clusters", columns, {"model": latest.model.name})
        found = defaultdict[int, dict[int, Segment]](dict)
        for number, cluster_id, *figures in sorted(rows):
            found[number][cluster_id] = Segment(*figures)
        return dict(found)

    def save(self, version: Version) -> None:
        """Add a version, and make it the present model."""
        model = version.model
        entry = version.entry
        features = json.dumps([feature.to_dict() for feature in model.features])
        layout = _layout_json(model, version.layout)
        self.tables.insert(
            "versions",
            ["model", *_ENTRY_COLUMNS, "definition", "layout"],
            [(model.name, *astuple(entry), json.dumps(model.definition.spelled_out()), layout)],
        )
        own: Values = {"model": model.name, "version": entry.version, "group_id": NO_GROUP}
        clusters = [(i, *segment) for i, segment in version.segments.items()]
        self._insert("version_clusters", own, "cluster_id, label, row_count, sse", clusters)
        if entry.fitted_in == entry.version:
            self._insert("version_groups", own, "features", [[features]])
            centers = [(i, n, json.dumps(model.point(i))) for n, i in enumerate(model.ids, 1)]
            self._insert("version_centers", own, "cluster_id, tie_order, coordinates", centers)
        self._present(version, features, layout)

    def _present(self, version: Version, features: str, layout: str) -> None:
        """Write the latest version as the plain rows that users and the procedures read."""
        model = version.model
        match: Values = {"model": model.name}
        row: Values = {
            "definition": json.dumps(model.definition.given()),
            "features": features,
            "layout": layout,
            "revision": revision_of(model, version.layout),
            "in_use": model.in_use,
            "fitted_rows": model.fitted_rows,
            "fitted_at": version.last_result.published_at,
        }
        if not self.tables.update("models", match, row):
            self._insert("models", match, ", ".join(row), [list(row.values())])
        self.tables.delete("clusters", match)
        clusters = [(i, order, model.labels[i - 1]) for order, i in enumerate(model.ids, 1)]
        self._insert("clusters", match, "cluster_id, tie_order, label", clusters)
        self.tables.delete("centers", match)
        centers = [(i, d, value) for i in model.ids for d, value in enumerate(model.point(i), 1)]
        self._insert("centers", match, "cluster_id, dimension, coordinate", centers)

    def _insert(
        self, table: str, shared: Values, columns: str, rows: Iterable[Sequence[Value]]
    ) -> None:
        """Add rows that have the `shared` values besides their own."""
        every = [*shared, *columns.split(", ")]
        self.tables.insert(table, every, ([*shared.values(), *row] for row in rows))


def _layout_json(model: Model, layout: Layout) -> str:
    orders = model.orders and asdict(model.orders)
    return json.dumps({**asdict(layout), "named": model.named, "orders": orders})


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
    """The schema's models, if it has bookkeeping tables. Nothing is created or upgraded."""
    place = find_schema(engine, schema)
    found = stored_format(engine, place)
    return Store(engine, place, found) if found else None


def find_model(engine: Engine, schema: str | None, name: str) -> tuple[Store, Version]:
    """The latest version of the stored model that a user names."""
    store = open_store(engine, schema)
    latest = store and store.load(store.spelling(name))
    if not store or not latest:
        raise no_model(engine, name, store.names() if store else [])
    return store, latest


def no_model(engine: Engine, name: str, known: Sequence[str]) -> InputError:
    """The error for a name that no stored model has."""
    error = names.unknown(name, known, "model", engine.location)
    advice = " Fit one with `kmeans-sql run`, or name the --schema that holds it."
    return error if known else InputError(f"{error}{advice}")


def in_utc(moment: datetime) -> datetime:
    """Give a stored time its zone, which is UTC."""
    return moment.replace(tzinfo=UTC)
