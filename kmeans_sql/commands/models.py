"""`models`, `show`, `runs`, `versions`, `label` and `drop`: looking after stored models."""

from dataclasses import replace

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.upgrade import find_for_writing, open_for_writing
from kmeans_sql.errors import InputError, without_passwords
from kmeans_sql.procedures.script import drop_model_procedure
from kmeans_sql.publish.describe import describe
from kmeans_sql.publish.tables import outputs_of
from kmeans_sql.results import Cluster, StoredModel, VersionEntry
from kmeans_sql.store.models import MODEL_TABLES, Store, no_model, open_store
from kmeans_sql.store.runs import Run, list_runs, with_versions
from kmeans_sql.store.versions import Stamp, Version, cluster_named

#: The tables that show today's labels. An answer about a date keeps that date's.
_RELABELLED = ("clusters", "centroids", "scored")


def list_models(engine: Engine, schema: str | None) -> list[StoredModel]:
    """Describe every model of a schema."""
    store = open_store(engine, schema)
    if store is None:
        return []
    return [show(store, latest) for latest in map(store.load, store.names()) if latest]


def show(store: Store, latest: Version) -> StoredModel:
    """Describe a model as its latest version has it."""
    model = latest.model
    runs = list_runs(store, model.name)
    return StoredModel(
        model.name,
        {
            name: without_passwords(value) if isinstance(value, str) else value
            for name, value in model.definition.given().items()
        },
        model.k,
        model.fitted_rows,
        latest.layout.key,
        latest.last_result.published_at,
        model.in_use,
        runs[0].status if runs else None,
        tuple(
            Cluster(i, label, rows, model.center(i), sse, describe(model, i))
            for i, (label, rows, sse) in latest.segments.items()
        ),
        tuple(map(str, outputs_of(store, model.name))),
        latest.number,
        latest.entry.as_of,
    )


def runs(engine: Engine, schema: str | None, name: str | None) -> list[Run]:
    """The runs of one model, or of all."""
    store = open_store(engine, schema)
    if name is not None:
        store, name = _recorded(engine, store, name)
    if store is None:
        return []
    found = list_runs(store, name)
    latest = map(store.load, sorted({run.model for run in found}))
    return with_versions(found, (entry for version in latest if version for entry in version.log))


def versions(engine: Engine, schema: str | None, name: str) -> list[VersionEntry]:
    """The entries of a model's versions, the latest first."""
    store, name = _recorded(engine, open_store(engine, schema), name)
    latest = store.load(name)
    return list(reversed(latest.log)) if latest else []


def label(engine: Engine, schema: str | None, name: str, cluster: str, text: str) -> StoredModel:
    """Rename a cluster in the model's next version, and in the tables that show its labels."""
    store, latest = find_for_writing(engine, schema, name)
    with engine.transaction():
        latest = store.claim(latest.model.name) or latest
        labels = latest.model.labels
        cluster_id = cluster_named(cluster, latest.segments, latest.model.name)
        old = labels[cluster_id - 1]
        if text != old and text in labels:
            raise InputError(
                f"Cluster {labels.index(text) + 1} is already {text}. Rename that one first."
            )
        renamed = _renamed(latest, cluster_id, text)
        store.save(renamed)
        for output in outputs_of(store, latest.model.name, _RELABELLED):
            output.relabel(cluster_id, old, text)
    return show(store, renamed)


def _renamed(latest: Version, cluster_id: int, text: str) -> Version:
    """The next version, which differs only in one label."""
    segments = {**latest.segments, cluster_id: latest.segments[cluster_id]._replace(label=text)}
    model = replace(
        latest.model,
        labels=tuple(segment.label for segment in segments.values()),
        named=tuple(sorted({*latest.model.named, cluster_id})),
    )
    entry = replace(latest.entry, **Stamp("label").fields(latest.number + 1))
    return Version((*latest.log, entry), model, latest.layout, segments)


def drop(engine: Engine, schema: str | None, name: str, yes: bool) -> list[str]:
    """Drop a model with its versions and its tables, and name those. Without `yes`, only name."""
    store, name = _recorded(engine, open_store(engine, schema), name)
    if not yes:
        return [str(output) for output in outputs_of(store, name)]
    store = open_for_writing(engine, schema)
    with engine.transaction():
        store.hold(name)
        drop_model_procedure(store, name)
        outputs = outputs_of(store, name)
        for output in outputs:
            engine.drop_table(output.table)
        for table in MODEL_TABLES:
            store.tables.delete(table, {"model": name})
    return [str(output) for output in outputs]


def _recorded(engine: Engine, store: Store | None, name: str) -> tuple[Store, str]:
    """A model's stored spelling, even if none of its runs has succeeded."""
    known = []
    if store:
        tried = engine.read(f"SELECT DISTINCT model FROM {store.tables.relation('runs')}")
        known = sorted({*store.names(), *(model for (model,) in tried)})
        if found := names.find(store.spelling(name), known):
            return store, found
    raise no_model(engine, name, known)
