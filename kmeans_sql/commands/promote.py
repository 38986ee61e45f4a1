"""`export-model` and `import-model`: taking a model from one database to another."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kmeans_sql import names, parsing
from kmeans_sql.backends.catalog import Table, existing_table, find_schema
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.rfm import on_customers
from kmeans_sql.commands.run import define, look_up
from kmeans_sql.data.snapshot import take_snapshot
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import refuse_overwrite, replacing
from kmeans_sql.model import Model
from kmeans_sql.options import Definition
from kmeans_sql.parsing import File
from kmeans_sql.publish.outcome import Outcome
from kmeans_sql.publish.scoring import count_unseen, describe_unseen
from kmeans_sql.results import Exported, Result
from kmeans_sql.rfm.orders import OrderTable, customers_on
from kmeans_sql.store.layout import features_on
from kmeans_sql.store.models import find_model, open_store
from kmeans_sql.store.portable import Portable, from_document, to_document


def export_model(
    engine: Engine, schema: str | None, name: str, number: int | None, out: File
) -> Exported:
    """Save a version of a model, by default the latest, as a file."""
    path = parsing.path(out)
    if path.suffix.lower() != ".json":
        raise InputError(f"--out takes a name that ends in .json, not {out}.")
    refuse_overwrite(path, engine.location, "the database")
    store, latest = find_model(engine, schema, name)
    version = store.earlier(latest, number) if number else latest.usable()
    document = to_document(version, store.schema)
    with replacing(path) as draft:
        draft.write_text(
            json.dumps(document, indent=2, ensure_ascii=False, default=str) + "\n", "utf-8"
        )
    left_out = "The model's SQL names a server or a password, so the file has no source."
    warnings = () if document["source"] else (f"{left_out} Import it with --table or --query.",)
    return Exported(version.model.name, version.number, str(path), warnings)


def import_model(
    engine: Engine, file: File, given: Mapping[str, Any], controls: Controls
) -> Result:
    """Publish a file's model without moving its centres. The options `given` replace its own."""
    portable = _read(parsing.path(file))
    name = given.get("model", portable.model.name)
    store = open_store(engine, controls.schema)
    if store and names.find(name, store.names()) and not controls.replace:
        raise InputError(
            f"The model {name} exists. Publish the file as its next version with --replace, "
            "or give another --model."
        )
    source, model = _settle(engine, portable, {**given, "model": name}, controls)
    if model.orders and controls.as_of:
        source = customers_on(engine, model.orders, controls.as_of)

    def assign(source: Source, definition: Definition, _: Model | None) -> Outcome:
        if portable.time_zone:
            engine.use_settings({"TimeZone": portable.time_zone})
        features = features_on(source, model)
        # A key that was found is no part of the definition, but is the one to look for first.
        present = all(names.find(column, source.columns) for column in portable.key)
        key = definition.key or (source.spell(portable.key) if present else ())
        rows = take_snapshot(engine, source, replace(definition, key=key), features, model.k)
        unseen = count_unseen(engine, rows.source.relation, features)
        warnings = (describe_unseen(unseen),) if unseen else ()
        return Outcome(
            rows, replace(model, definition=definition, features=features), None, warnings
        )

    controls = replace(controls, orders=model.orders)
    return define(engine, source, model.definition, controls, "import-model", assign)


def _read(path: Path) -> Portable:
    try:
        return from_document(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}. Export it again.") from None
    except InputError as error:
        raise InputError(f"Cannot import {path}. {error}") from None


def _settle(
    engine: Engine, portable: Portable, given: Mapping[str, Any], controls: Controls
) -> tuple[Source, Model]:
    """The model's source here, and the model with a definition in that source's names."""
    model = portable.model
    where = {**portable.source, **{name: given[name] for name in portable.source if name in given}}
    if given.keys() & {"table", "query"}:
        where |= {name: given.get(name) for name in ("table", "query")}
    elif where["table"]:
        where["table"] = _at_home(engine, where["table"], controls.schema)
    definition = Definition.parse({**model.definition.spelled_out(), **given, **where})
    try:
        source = Source.find(engine, definition.table, definition.query, definition.where)
    except InputError as error:
        raise InputError(f"{error} Name the rows with --table or --query.") from error
    has_features = all(names.find(column, source.columns) for column in definition.cols)
    if model.orders and not (has_features and given.keys() & {"table", "query"}):
        table = OrderTable.find(engine, replace(model.orders, **where))
        source, definition = look_up(engine, on_customers(definition, table))
        return source, replace(model, definition=definition, orders=table.orders)
    source, definition = look_up(engine, definition)
    return source, replace(model, definition=definition, orders=None)


def _at_home(engine: Engine, table: str, schema: str | None) -> str:
    """A table that lay in the model's own schema is looked for in its new one first."""
    *path, bare = names.split(table, ".")
    found = None if path else existing_table(engine, Table(find_schema(engine, schema), bare))
    return str(found or table)
