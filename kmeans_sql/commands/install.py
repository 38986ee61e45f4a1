"""`install` and `uninstall`, and the scripts that do the same without a connection."""

from typing import Any

from kmeans_sql import names, parsing
from kmeans_sql.backends.catalog import find_schema
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.upgrade import find_for_writing
from kmeans_sql.errors import InputError
from kmeans_sql.options import MAX_CLUSTERS, MAX_DIMENSIONS, check_size, read_value
from kmeans_sql.procedures.classic import classic_installer, classic_names
from kmeans_sql.procedures.lloyd import example_steps
from kmeans_sql.procedures.refresh import check_dialect, compile_refresh
from kmeans_sql.procedures.script import DIALECTS, Place, apply, refresh_name, remove
from kmeans_sql.store.models import find_model


def install(
    engine: Engine, schema: str | None, dims: Any, model: str | None, keep_scaling: bool
) -> list[str]:
    """Install the classic routines or a model's refresh, and name them."""
    check_keep_scaling(model, keep_scaling)
    dims = _dims(dims, model)
    found = find_schema(engine, schema)
    if model is None:
        script = classic_installer(Place(engine.dialect, found.path), dims)
    else:
        check_dialect(engine.dialect)
        script = compile_refresh(*find_for_writing(engine, schema, model), keep_scaling)
    with engine.transaction():
        apply(engine, found, script)
    return list(script.names)


def uninstall(engine: Engine, schema: str | None, dims: Any, model: str | None) -> list[str]:
    """Remove the routines of some `dims` or of a `model`, or else all, and name them."""
    found = find_schema(engine, schema)
    place = Place(engine.dialect, found.path)
    only = None if dims is None and model is None else _names(place, dims, model)
    with engine.transaction():
        return remove(engine, found, only)


def install_script(dialect: str, schema: str | None = None, dims: Any = None) -> str:
    """The script that installs the classic routines."""
    return str(classic_installer(_place(dialect, schema), _dims(dims)))


def model_script(
    engine: Engine, dialect: str, schema: str | None, dims: Any, model: str, keep_scaling: bool
) -> str:
    """The script that installs a model's refresh."""
    _dims(dims, model)
    if _place(dialect, None).dialect.name != engine.dialect.name:
        raise InputError("A model is compiled for the database that holds it. Leave out --dialect.")
    check_dialect(engine.dialect)
    store, latest = find_model(engine, schema, model)
    if latest.awaits_upgrade:
        raise InputError(
            f"{latest.model.name} is stored in an older format, and printing changes nothing. "
            "Run `kmeans-sql upgrade` first."
        )
    return str(compile_refresh(store, latest.usable(), keep_scaling))


def uninstall_script(
    dialect: str, schema: str | None = None, dims: Any = None, model: str | None = None
) -> str:
    """The script that removes the classic routines, or a model's refresh."""
    place = _place(dialect, schema)
    return str(place.uninstaller(_names(place, dims, model)))


def steps_script(dialect: str, dims: Any = None, k: Any = None) -> str:
    """One iteration's statements, as a script."""
    dims = _dims(dims)
    k = read_value("k", parsing.whole(1, MAX_CLUSTERS), 3 if k is None else k)
    check_size(k, dims)
    return example_steps(_place(dialect, None).dialect, names.numbered("x", dims), k)


def check_keep_scaling(model: str | None, keep_scaling: bool) -> None:
    """Refuse --keep-scaling without a model."""
    if keep_scaling and model is None:
        raise InputError("--keep-scaling is for a model's refresh. Name one with --model.")


def _place(dialect: str, schema: str | None) -> Place:
    found = DIALECTS[read_value("dialect", parsing.one_of(*DIALECTS), dialect)]
    return Place(found, names.split(schema, ".") if schema else ())


def _names(place: Place, dims: Any, model: str | None) -> list[str]:
    dims = _dims(dims, model)
    if model is None:
        return classic_names(place.dialect, dims)
    return [refresh_name(place.dialect, model)]


def _dims(dims: Any, model: str | None = None) -> int:
    if dims is None:
        return 2
    if model is not None:
        raise InputError("Give --dims or --model, not both: a model knows its columns.")
    return int(read_value("dims", parsing.whole(1, MAX_DIMENSIONS), dims))
