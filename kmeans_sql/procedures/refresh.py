"""A model's refresh, compiled into a procedure of static SQL."""

import json

from kmeans_sql import names
from kmeans_sql.data.features import TINY, axes_of
from kmeans_sql.engines.base import LOCK_SECONDS, lock_name
from kmeans_sql.errors import InputError
from kmeans_sql.procedures.indentation import Indenter
from kmeans_sql.procedures.install import refresh_name
from kmeans_sql.procedures.refresh_statements import Target, fit_statements, move_statements
from kmeans_sql.procedures.script import Place, Script
from kmeans_sql.results import describe
from kmeans_sql.results.gates import key_needed, limits_moves, refresh_limits
from kmeans_sql.results.journal import run_lock
from kmeans_sql.results.migrations import migrations
from kmeans_sql.results.moves import MOVE_COLUMNS
from kmeans_sql.results.publish import CENTROID_COLUMNS
from kmeans_sql.results.score import SCORE_COLUMNS
from kmeans_sql.results.store import model_lock
from kmeans_sql.sql.dialect import Dialect
from kmeans_sql.sql.render import environment

_BY_COMMAND = "Schedule `kmeans-sql refresh` instead."


def check_dialect(dialect: Dialect) -> None:
    if "procedures/refresh.sql" not in environment(dialect).list_templates():
        raise InputError(f"A refresh cannot be a procedure on {dialect.name}. {_BY_COMMAND}")


def refresh_installer(target: Target, revision: str) -> Script:
    """The procedure refuses to work once the model's `revision` is another."""
    dialect, store, model, key = target.dialect, target.store, target.model, target.layout.key
    name = refresh_name(dialect, model.name)
    _check(target, name)
    columns = _output_columns(target)
    levels = [level for feature in model.features for level in feature.levels]
    indenter = Indenter.for_texts([model.name, *store.schema.path, *target.scored, *levels])
    moves = None
    if key:
        registered = json.dumps(sorted(columns["moves"]))
        moves = move_statements(target, indenter.tidy)
        moves |= {"key": ", ".join(key), "column_names": registered}
    copied = ", ".join(dialect.quote(column.name) for column in target.layout.columns)
    context = {
        "name": name,
        "names": [name],
        "model": model.name,
        "revision": revision,
        "format": len(migrations()),
        "k": model.k,
        "ids": model.ids,
        "xs": names.numbered("x", len(axes_of(model.features))),
        "features": model.features,
        "limits": refresh_limits(model.definition),
        "run_lock": lock_name(store.schema, run_lock("")),
        "model_lock": lock_name(store.schema, model_lock(model.name)),
        "lock_seconds": LOCK_SECONDS,
        "book": lambda table: store.engine.sql(store.table(table)),
        "table": target.source.table and store.engine.sql(target.source.table),
        "copy": f"SELECT {copied} FROM {target.source.relation} AS source",
        "published": target.published,
        "scored": target.scored,
        "types": {column.name: column.type for column in target.layout.columns},
        "weighted": model.definition.weight is not None,
        "key": key,
        "outputs": {
            role: {"name": target.outputs[role].table.name, "sql": target.sql(role), "columns": own}
            for role, own in columns.items()
        },
        "fit": fit_statements(target, indenter.tidy),
        "moves": moves,
        "errors": _errors(target),
        "indented": indenter.indent,
        "tiny": TINY,
        "describe": describe,
        "stretch": describe.stretch(model),
    }
    place = Place(dialect, store.schema.path)
    statements = [place.render(part, **context) for part in ("prepare_refresh", "refresh")]
    return Script(dialect, f"Installs {name}, which refreshes {model.name}.", [name], statements)


def _check(target: Target, name: str) -> None:
    model, definition = target.model, target.model.definition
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
    if retyped or not all(target.outputs[role].ours for role in ("clusters", "centroids")):
        raise InputError(
            f"The source or the tables of {model.name} have changed since it was fitted. "
            "Run `kmeans-sql refresh` once, then install it."
        )


def _output_columns(target: Target) -> dict[str, list[str]]:
    """The columns of each table that the procedure writes, in the order of its SELECT."""
    features = names.beside((f.column for f in target.model.features), CENTROID_COLUMNS)
    columns = {
        "clusters": [*target.published.values(), *SCORE_COLUMNS],
        "centroids": [*CENTROID_COLUMNS[:2], *features.values(), *CENTROID_COLUMNS[2:6]],
    }
    if key := target.layout.key:
        columns["moves"] = [*names.beside(key, MOVE_COLUMNS).values(), *MOVE_COLUMNS]
    return columns


def _errors(target: Target) -> dict[str, str]:
    """`altered` and `retyped` follow the name of a table and of a column."""
    name = target.model.name
    again = "`kmeans-sql install --model` again."
    return {
        "format": f"The bookkeeping tables are in another format now. Run {again}",
        "busy": f"Another run holds the model {name}. Try again later.",
        "redefined": f"The model {name} was redefined after this was installed. Run {again}",
        "altered": f" is not as {name} wrote it, or a foreign key cascades from it. "
        "Run `kmeans-sql refresh` for the remedy.",
        "retyped": f" has changed its type. Mend the source, or refresh by command and run {again}",
        "too_few": f"Refused, and nothing was published: {target.source} is empty, or has fewer "
        f"than {target.model.k} distinct usable rows. Check the source.",
    }
