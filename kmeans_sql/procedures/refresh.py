"""A model's refresh, compiled into a procedure of static SQL."""

import json
from collections.abc import Iterator
from dataclasses import replace

from kmeans_sql import names
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import LOCK_SECONDS, REFUSED_VALUE, lock_name
from kmeans_sql.backends.templates import environment
from kmeans_sql.data.features import TINY, axes_of
from kmeans_sql.errors import InputError
from kmeans_sql.procedures.refresh_statements import (
    Target,
    copy_statement,
    delta_statements,
    fit_statements,
    json_places,
    move_statements,
)
from kmeans_sql.procedures.script import Indenter, Place, Script, refresh_name
from kmeans_sql.publish import describe
from kmeans_sql.publish.gates import PUBLISHED_ON, REFUSED, key_needed, limits_moves, refresh_limits
from kmeans_sql.publish.history import history_floor
from kmeans_sql.publish.moves import MOVE_COLUMNS, moves_key
from kmeans_sql.publish.outcome import CENTROID_COLUMNS
from kmeans_sql.publish.plan import find_source
from kmeans_sql.publish.scoring import SCORE_COLUMNS, key_among_scores
from kmeans_sql.rfm import has_generated_names
from kmeans_sql.store.migrations import current_format
from kmeans_sql.store.models import Store, model_lock, revision_of
from kmeans_sql.store.runs import run_lock
from kmeans_sql.store.versions import NO_GROUP, Version

_BY_COMMAND = "Schedule `kmeans-sql refresh` instead."


def check_dialect(dialect: Dialect) -> None:
    """Refuse a dialect in which a refresh cannot be a procedure."""
    if "procedures/refresh" not in environment(dialect).list_templates():
        raise InputError(f"A refresh cannot be a procedure on {dialect.name}. {_BY_COMMAND}")


def compile_refresh(store: Store, latest: Version, keep_scaling: bool) -> Script:
    """Compile a model's refresh. It refuses to work once the model's revision is another."""
    target = Target.of(store, latest, find_source(store.engine, latest.model))
    dialect = target.dialect
    model = target.model
    key = target.layout.key
    name = refresh_name(dialect, model.name)
    _check(target, latest, name)
    columns = _output_columns(target)
    table = target.source.table
    levels = [level for feature in model.features for level in feature.levels]
    indenter = Indenter.for_texts([model.name, *store.schema.path, *target.scored, *levels])
    keys = {
        "clusters": key_among_scores(target.layout),
        "centroids": ["cluster_id"],
        "moves": moves_key(key),
        "history": [*moves_key(key), "version"],
    }
    context = {
        "name": name,
        "names": [name],
        "model": model.name,
        "revision": revision_of(model, target.layout),
        "format": current_format(),
        "k": model.k,
        "ids": model.ids,
        "xs": names.numbered("x", len(axes_of(model.features))),
        "features": model.features,
        "limits": refresh_limits(model.definition),
        "run_lock": lock_name(store.schema, run_lock("")),
        "model_lock": lock_name(store.schema, model_lock(model.name)),
        "lock_seconds": LOCK_SECONDS,
        "book": lambda table: store.engine.sql(store.tables.table(table)),
        "home": store.schema.path[-1],
        "table": store.engine.sql(table) if table and not table.is_view else None,
        "copy": copy_statement(target),
        "published_types": _published_types(target),
        "narrower": list(_narrower(target)),
        "scored": target.scored,
        "types": {column.name: column.type for column in target.layout.columns},
        "weighted": model.definition.weight is not None,
        "key": key,
        "outputs": {
            role: {
                "name": target.outputs[role].table.name,
                "sql": target.sql(role),
                "rows": target.own_rows(role),
                "is_partitioned": target.outputs[role].table.is_partitioned,
                "columns": own,
                "column_names": json.dumps(sorted(own)),
                "key": keys[role],
            }
            for role, own in columns.items()
        },
        "fit": fit_statements(target, keep_scaling, indenter.tidy),
        "json_places": json_places(model.features),
        "filled": model.definition.missing == "mean",
        "angles": model.metric.unit_length,
        "generated_names": has_generated_names(model),
        "moves": move_statements(target, indenter.tidy) if key else None,
        "deltas": delta_statements(target, indenter.tidy),
        "dated_source": model.orders is not None,
        "no_group": NO_GROUP,
        "errors": _errors(target),
        "indented": indenter.indent,
        "tiny": TINY,
        "describe": describe,
        "words": [describe.wording(model, feature) for feature in model.features],
        "tidy": indenter.tidy,
    }
    place = Place(dialect, store.schema.path)
    statements = [place.render(part, **context) for part in ("prepare_refresh", "refresh")]
    return Script(dialect, f"Installs {name}, which refreshes {model.name}.", [name], statements)


def _check(target: Target, latest: Version, name: str) -> None:
    model = target.model
    definition = target.model.definition
    uncompiled = {
        "--tol": definition.tol,
        "--center medoid": target.center == "medoid",
        "--categorical with the median": definition.categorical and target.center == "median",
    }
    if options := " and ".join(option for option, used in uncompiled.items() if used):
        raise InputError(f"{options} cannot be compiled into a procedure. {_BY_COMMAND}")
    if len(name.encode()) > target.dialect.max_name_bytes:
        raise InputError(f"The name {name} is too long for this database. Give a shorter --model.")
    if limits_moves(definition) and not target.layout.key:
        raise key_needed(f"{target.source} has no key")
    retyped = any(target.source.columns[c.name] != c for c in target.layout.columns)
    lost = history_floor(latest, target.outputs["history"].ours) > latest.entry.history_from
    if retyped or lost or not all(target.outputs[role].ours for role in ("clusters", "centroids")):
        raise InputError(
            f"The source or the tables of {model.name} have changed since it was fitted. "
            "Run `kmeans-sql refresh` once, then install it."
        )


def _types(target: Target, role: str) -> dict[str, str]:
    columns = target.store.engine.table_columns(target.outputs[role].table)
    return {column.name: column.type for column in columns}


def _published_types(target: Target) -> dict[str, str]:
    """The type of each source column in the clusters table."""
    types = _types(target, "clusters")
    return {name: types[name] for name in target.published.values()}


def _narrower(target: Target) -> Iterator[tuple[str, str]]:
    """Each source column that an output holds in another type, and the test for a value that
    does not fit there."""
    dialect = target.dialect
    key = target.layout.key
    places = {"clusters": target.published}
    for role in ("moves", "history"):
        if key and target.outputs[role].ours:
            places[role] = dict(zip(key, moves_key(key), strict=True))
    for role, renamed in places.items():
        types = _types(target, role)
        for name, there in renamed.items():
            column = target.source.columns[name]
            if column.resized(replace(column, type=types[there])):
                yield name, dialect.macro("misfit", dialect.quote(name), column.type, types[there])


def _output_columns(target: Target) -> dict[str, list[str]]:
    """The columns of each table that the procedure writes, in the order of its SELECT."""
    features = names.beside((f.column for f in target.model.features), CENTROID_COLUMNS)
    columns = {
        "clusters": [*target.published.values(), *SCORE_COLUMNS],
        "centroids": [*CENTROID_COLUMNS[:2], *features.values(), *CENTROID_COLUMNS[2:6]],
    }
    if key := target.layout.key:
        columns["moves"] = columns["history"] = [*moves_key(key), *MOVE_COLUMNS]
    return columns


def _errors(target: Target) -> dict[str, str]:
    """The messages. One that begins with a space follows the name of a table or a column."""
    name = target.model.name
    again = "`kmeans-sql install --model` again."
    return {
        "format": f"The bookkeeping tables are in another format now. Run {again}",
        "busy": f"Another run holds the model {name}. Try again later.",
        "redefined": f"The model {name} was redefined after this was installed. Run {again}",
        "altered": f" is not as {name} wrote it, or a foreign key cascades from it. "
        "Run `kmeans-sql refresh` for the remedy.",
        "retyped": f" has changed its type. Mend the source, or refresh by command and run {again}",
        "outgrown": f" has outgrown its type in the tables of {name}. "
        f"Refresh by command and run {again}",
        "other_table": f" means another table here than when {name} was fitted. "
        "Write its schema in the model's SQL, fit anew and run " + again,
        "hidden": " has row security that may hide its rows from this role. "
        "Run `kmeans-sql refresh` as this role for the remedy.",
        "unconfirmed": " does not hold the rows that were written to it. A trigger, a rule or row "
        "security on it is in the way, so nothing was published.",
        "unfitted": "The rows are not in the clusters of the fit, so nothing was published.",
        "keyless": str(key_needed("the key is NULL or repeated")),
        "future": "The argument as_of is in the future, by the date in UTC.",
        "backdated": f"The argument as_of is before the date of an earlier result of {name}.",
        "no_values": "A column of --cols has no values. Mend the source.",
        "refused_value": REFUSED_VALUE,
        "refused": REFUSED,
        "published_on": PUBLISHED_ON,
        "too_few": f"{REFUSED}{target.source} is empty, or has fewer "
        f"than {target.model.k} distinct usable rows. Check the source.",
    }
