"""Installing and removing routines through a connection. Call these inside a transaction."""

from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.catalog import Schema
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.model import table_name
from kmeans_sql.procedures.script import Place, Script, taken
from kmeans_sql.results.store import Store
from kmeans_sql.sql.dialect import Dialect


def apply(engine: Engine, schema: Schema, script: Script) -> None:
    """Run an installer. It has its own guard too, for when a client runs it."""
    wanted = {name.lower() for name in script.names}
    for name, ours in _routines(engine, schema):
        if name.lower() in wanted and not ours:
            raise InputError(taken(name))
    for statement in script.statements:
        engine.query(statement)


def remove(engine: Engine, schema: Schema, only: list[str] | None = None) -> list[str]:
    """Drop our routines, or `only` some of them, and name those that were there."""
    found = sorted({name for name, ours in _routines(engine, schema) if ours})
    if only is not None:
        found = [name for name in found if name.lower() in map(str.lower, only)]
    if found:
        for statement in Place(engine.dialect, schema.path).uninstaller(found).statements:
            engine.query(statement)
    return found


def refresh_name(dialect: Dialect, model: str) -> str:
    """The name of a model's procedure, which can be called without quotes if the model's can."""
    name = table_name(model, "refresh")
    # Only ASCII letters fold.
    return name.encode().lower().decode() if dialect.folds_names else name


def drop_model_procedure(store: Store, model: str) -> list[str]:
    """Drop a model's procedure if it has one, and name it."""
    dialect = store.engine.dialect
    if not dialect.has_procedures:
        return []
    return remove(store.engine, store.schema, [refresh_name(dialect, model)])


def _routines(engine: Engine, schema: Schema) -> list[tuple[str, bool]]:
    """The names in the schema, and whether each is ours. Other installers wait from here on."""
    select = Place(engine.dialect, schema.path).render("installed")
    if not engine.lock(schema, "procedures", wait=True):
        raise BusyError("Another install is under way. Try again later.")
    return [(name, bool(ours)) for name, ours, *_ in engine.query(select)]
