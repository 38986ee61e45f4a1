"""`upgrade`, which the first command that changes a schema's models also does by itself."""

from collections.abc import Callable
from dataclasses import replace

from kmeans_sql import names
from kmeans_sql.backends.catalog import find_schema
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.source import Source
from kmeans_sql.errors import DatabaseError, InputError, KMeansError
from kmeans_sql.procedures.refresh import compile_refresh
from kmeans_sql.procedures.script import apply, installed_refresh
from kmeans_sql.publish.moves import MOVE_COLUMNS, no_moves, stamp_sql
from kmeans_sql.publish.scoring import key_among_scores
from kmeans_sql.publish.tables import KEPT_ROLES, Output, outputs_of, plan_history
from kmeans_sql.store.migrations import current_format, migrate, stored_format
from kmeans_sql.store.models import Store, find_model
from kmeans_sql.store.versions import Version

Notify = Callable[[str], None]
_BY_OWNER = "Have the owner of the tables run `kmeans-sql upgrade`."


def upgrade(engine: Engine, schema: str | None) -> list[str]:
    """Bring a schema's bookkeeping and all its models up to date, and say what was done."""
    notes: list[str] = []
    store = Store(engine, find_schema(engine, schema))
    if stored_format(engine, store.schema):
        _migrate(store, notes.append)
        failures = _upgrade_models(store, notes.append)
        if failures:
            raise type(failures[0])("\n".join(notes))
    return notes


def open_for_writing(engine: Engine, schema: str | None, name: str | None = None) -> Store:
    """A schema's store in the current format, in which the named model can be changed."""
    store = Store(engine, find_schema(engine, schema))
    if _migrate(store, engine.notify):
        _upgrade_models(store, engine.notify)
    if found := name and names.find(name, store.without_versions()):
        _upgrade_model(store, found, engine.notify)
    return store


def find_for_writing(engine: Engine, schema: str | None, name: str) -> tuple[Store, Version]:
    """Like `find_model`, for a command that will change the model."""
    store, latest = find_model(engine, schema, name)
    if store.format < current_format() or latest.awaits_upgrade:
        open_for_writing(engine, schema, name)
        store, latest = find_model(engine, schema, name)
    return store, latest.usable()


def _migrate(store: Store, notify: Notify) -> bool:
    """Create or migrate the bookkeeping tables. True if they were in an older format."""
    try:
        found = migrate(store.engine, store.schema)
    except DatabaseError as error:
        store.engine.deadline.check()
        if not stored_format(store.engine, store.schema):
            raise
        raise DatabaseError(f"Cannot upgrade the bookkeeping: {error}. {_BY_OWNER}") from error
    if upgraded := 0 < found < current_format():
        notify(f"The models are now in format {current_format()}, which 0.1.0 cannot open.")
    return upgraded


def _upgrade_models(store: Store, notify: Notify) -> list[KMeansError]:
    """Upgrade every model that needs it. One that fails can be read, and is tried again later."""
    failures = []
    for name in store.without_versions():
        try:
            _upgrade_model(store, name, notify)
        except KMeansError as error:
            failures.append(error)
            notify(f"{error} Until then, any refresh procedure of {name} refuses to run.")
    return failures


def _upgrade_model(store: Store, name: str, notify: Notify) -> None:
    """Store a model of format 1 as version 1, and bring its tables and its procedure along."""
    engine = store.engine
    try:
        with engine.transaction():
            version = store.claim(name)
            if not (version and version.awaits_upgrade):
                return
            store.save(version)
            outputs = {output.role: output for output in outputs_of(store, name, KEPT_ROLES)}
            if "moves" in outputs:
                _stamp_moves(outputs["moves"], version)
                _begin_history(outputs.get("clusters"), version, notify)
            procedure = installed_refresh(store, name)
    except KMeansError as error:
        raise type(error)(f"Cannot upgrade the model {name}: {error} {_BY_OWNER}") from error
    if procedure:
        notify(_regenerate(store, replace(version, awaits_upgrade=False), procedure))


def _stamp_moves(moves: Output, version: Version) -> None:
    """Give the list of moves its version and date. Its rows are not inserted again, if possible."""
    engine = moves.store.engine
    dialect = engine.dialect
    stamp = dict(zip(MOVE_COLUMNS[2:], stamp_sql(dialect, version.entry), strict=True))
    present = [column.name for column in engine.table_columns(moves.table)]
    renamed = names.beside(present, stamp)
    table = engine.written(moves.table)
    if dialect.changes_rows and list(renamed.values()) == present:
        for column, sql_type in zip(stamp, ("INTEGER", "DATE"), strict=True):
            engine.write(f"ALTER TABLE {engine.sql(moves.table)} ADD {column} {sql_type}")
        engine.prepare_change(moves.table)
        engine.write(f"UPDATE {table} SET {', '.join(map(' = '.join, stamp.items()))}")
    else:
        columns = {dialect.quote(new): dialect.quote(old) for old, new in renamed.items()} | stamp
        rows = dialect.select(columns, table)
        engine.replace_table(moves.table, f"SELECT * FROM {engine.scratch(rows).sql}")
    moves.register()


def _begin_history(clusters: Output | None, version: Version, notify: Notify) -> None:
    """Make the history now, since the role that refreshes may have no right to create it."""
    if not (clusters and version.layout.key):
        return
    engine = clusters.store.engine
    try:
        history = plan_history(clusters.store, clusters.model, None)
    except InputError as error:
        notify(f"{clusters.model} cannot be refreshed for now. {error}")
        return
    key = key_among_scores(version.layout)
    rows = no_moves(engine.dialect, engine.written(clusters.table), version.layout.key, key)
    history.write(rows, Source.find(engine, clusters.table), like=clusters.table)


def _regenerate(store: Store, version: Version, procedure: str) -> str:
    """Install a model's procedure again, and say how that went."""
    command = f"`kmeans-sql install --model {version.model.name}`"
    try:
        script = compile_refresh(store, version, keep_scaling=False)
        with store.engine.transaction():
            apply(store.engine, store.schema, script)
    except KMeansError as error:
        return f"{procedure} refuses to run until its owner reinstalls it with {command}: {error}"
    return (
        f"{procedure} was installed anew, and now refreshes as the command does. "
        f"To have it keep the stored scaling, add --keep-scaling to {command}."
    )
