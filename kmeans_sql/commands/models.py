"""`models`, `show`, `runs`, `label` and `drop`: looking after stored models."""

from kmeans_sql import names
from kmeans_sql.backends.engine import Engine
from kmeans_sql.errors import InputError, without_passwords
from kmeans_sql.model import Model
from kmeans_sql.procedures.script import drop_model_procedure
from kmeans_sql.publish.describe import describe
from kmeans_sql.publish.tables import outputs_of
from kmeans_sql.results import Cluster, StoredModel
from kmeans_sql.store.models import MODEL_TABLES, Store, find_model, no_model, open_store
from kmeans_sql.store.runs import Run, last_success, list_runs


def list_models(engine: Engine, schema: str | None) -> list[StoredModel]:
    """Describe every model of a schema."""
    store = open_store(engine, schema)
    if store is None:
        return []
    return [show(store, model) for model in map(store.load, store.names()) if model]


def show(store: Store, model: Model) -> StoredModel:
    """Describe a model, with the figures of its last good run."""
    runs = list_runs(store, model.name)
    last = last_success(store, model.name)
    figures = {c.id: (c.size, c.sse) for c in last.clusters} if last else {}
    clusters = []
    for i, label in enumerate(model.labels, 1):
        size, sse = figures.get(i, (0, 0.0))
        clusters.append(Cluster(i, label, size, model.center(i), sse, describe(model, i)))
    return StoredModel(
        model.name,
        {
            name: without_passwords(value) if isinstance(value, str) else value
            for name, value in model.definition.given().items()
        },
        model.k,
        model.fitted_rows,
        store.layout(model.name).key,
        store.fitted_at(model.name),
        model.in_use,
        runs[0].status if runs else None,
        tuple(clusters),
        tuple(map(str, outputs_of(store, model.name))),
    )


def runs(engine: Engine, schema: str | None, name: str | None) -> list[Run]:
    """The runs of one model, or of all."""
    if name is not None:
        return list_runs(*_recorded(engine, schema, name))
    store = open_store(engine, schema)
    return list_runs(store, None) if store else []


def label(engine: Engine, schema: str | None, name: str, cluster: str, text: str) -> StoredModel:
    """Rename a cluster in the model and in every table that it wrote."""
    store, model = find_model(engine, schema, name)
    with engine.transaction():
        model = store.claim(model.name) or model
        cluster_id = _cluster_id(model, cluster)
        old = model.labels[cluster_id - 1]
        if text != old and text in model.labels:
            raise InputError(
                f"Cluster {model.labels.index(text) + 1} is already {text}. Rename that one first."
            )
        model = store.rename(model, cluster_id, text)
        for output in outputs_of(store, model.name):
            if output.role != "moves":
                output.relabel(cluster_id, old, text)
    return show(store, model)


def drop(engine: Engine, schema: str | None, name: str, yes: bool) -> list[str]:
    """Drop a model and its tables, and name them. Without `yes`, only name them."""
    store, name = _recorded(engine, schema, name)
    if not yes:
        return [str(output) for output in outputs_of(store, name)]
    with engine.transaction():
        store.claim(name)
        drop_model_procedure(store, name)
        outputs = outputs_of(store, name)
        for output in outputs:
            engine.drop_table(output.table)
        for table in MODEL_TABLES:
            store.tables.delete(table, {"model": name})
    return [str(output) for output in outputs]


def _recorded(engine: Engine, schema: str | None, name: str) -> tuple[Store, str]:
    """A model's stored spelling, even if none of its runs has succeeded."""
    store = open_store(engine, schema)
    known = []
    if store:
        tried = engine.read(f"SELECT DISTINCT model FROM {store.tables.relation('runs')}")
        known = sorted({*store.names(), *(model for (model,) in tried)})
        if found := names.find(store.spelling(name), known):
            return store, found
    raise no_model(engine, name, known)


def _cluster_id(model: Model, cluster: str) -> int:
    if cluster.isdecimal() and 1 <= int(cluster) <= model.k:
        return int(cluster)
    if found := names.find(cluster, model.labels):
        return model.labels.index(found) + 1
    raise InputError(
        f"{model.name} has no cluster {cluster}. Give a number from 1 to {model.k}, or a label."
    )
