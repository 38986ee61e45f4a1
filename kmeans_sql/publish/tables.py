"""Output tables: their names, which ones may be written, and who wrote them."""

import json
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kmeans_sql import names
from kmeans_sql.backends.catalog import Schema, Table, existing_table, find_schema
from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.engine import Engine, altered_error
from kmeans_sql.data.source import Source
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.model import table_name
from kmeans_sql.names import dotted
from kmeans_sql.store.models import MODEL_TABLES, Store

#: The role of the demo's source tables, which belong to no model, whatever its name.
DEMO = "demo"
#: The role of a history whose key is no longer the model's.
OLD_HISTORY = "old history"
#: The tables of these roles are never overwritten by --output.
KEPT_ROLES = ("clusters", "centroids", "moves", "history", OLD_HISTORY)
OFFERS = "Use another --model, look first with --no-write, or overwrite it with --replace."


@dataclass(frozen=True)
class Output:
    """A table that a model may write."""

    store: Store
    model: str
    role: str
    table: Table
    exists: bool
    #: Whether it exists and this model wrote it.
    ours: bool

    def write(self, select: str, origin: Source, like: Table | None = None) -> list[str]:
        """Publish a query's rows. Returns the GRANT statements that a new table was spared.

        A new table is no more public than the `origin` of its rows, or than the table that it
        is `like`. An existing one keeps all that its owner has attached to it.
        """
        engine = self.store.engine
        withheld = []
        if self.exists:
            engine.replace_table(self.table, select)
        else:
            engine.create_table(self.table, select)
            withheld = engine.protect(self.table, origin.select(engine, origin.columns), like)
        self.register()
        return withheld

    def register(self) -> None:
        """Record that the model wrote the table, and with which columns."""
        entry = _entry(self.store, self.table)
        self.store.tables.delete("tables", entry)
        self.store.tables.insert(
            "tables",
            [*entry, "model", "table_role", "column_names"],
            [(*entry.values(), self.model, self.role, _column_names(self.store, self.table))],
        )

    def relabel(self, cluster_id: int, old: str, new: str) -> None:
        """Change one cluster's label in the table's rows."""
        engine = self.store.engine
        match: dict[str, int | str] = {"cluster_id": cluster_id, "cluster_label": old}
        engine.prepare_change(self.table)
        engine.update(self.table, match, {"cluster_label": new})
        if new != old and engine.select(self.table, "DISTINCT cluster_id", match):
            raise altered_error(self.table, "kept the old label in some rows")

    def __str__(self) -> str:
        return short_name(self.store.engine, self.table)


def plan_output(
    store: Store,
    model: str,
    role: str,
    name: str | Table,
    source: Source | None,
    replace: bool,
    option: str = "--model",
    offers: str = OFFERS,
) -> Output:
    """Plan to write one table, or refuse one that writing would damage.

    `role` is such as clusters or centroids, `option` is the one that names the table, and
    `offers` says what to do about another's table.
    """
    engine = store.engine
    wanted = name if isinstance(name, Table) else Table(store.schema, name)
    name = wanted.name
    check_table_name(engine, name, option)
    table = existing_table(engine, wanted)
    if table is None:
        return Output(store, model, role, wanted, exists=False, ours=False)
    if source and is_read(store, source, table):
        raise InputError(
            f"{name} is the source, or a part of it, and is never replaced. Use another {option}."
        )
    if table.is_view:
        raise InputError(f"{name} is a view, which is never replaced. Use another {option}.")
    writer = writer_of(store, table)
    if writer != (model, role) and not replace:
        origin = f"the model {writer[0]} wrote it" if writer else "this model did not write it"
        raise InputError(f"The table {name} exists, and {origin}. {offers}")
    return Output(store, model, role, table, exists=True, ours=writer is not None)


def edited_error(model: str) -> InputError:
    """The error for a clusters table that does not hold its model's rows."""
    return InputError(
        f"The rows of {table_name(model, 'clusters')} have been changed since {model} wrote them. "
        f"Write them anew with `kmeans-sql refresh {model}`."
    )


def describe_withheld(statements: Sequence[str]) -> list[str]:
    """The warning about the grants that new tables did not get, if there were any."""
    if not statements:
        return []
    return [
        "New tables are hidden from roles that may not read all of the source. To share them, "
        f"run: {'; '.join(statements)};"
    ]


def outputs_of(store: Store, model: str, roles: Collection[str] | None = None) -> list[Output]:
    """The tables, of some `roles` or all, that the model wrote and that are as it wrote them."""
    engine = store.engine
    found = []
    schemas = {_spelling(store, schema): schema for schema in (*engine.schemas(), store.schema)}
    columns = "table_schema, table_name, table_role"
    for place, name, role in sorted(store.tables.select("tables", columns, {"model": model})):
        if role == DEMO or (roles and role not in roles):
            continue
        table = existing_table(engine, Table(schemas[place], name)) if place in schemas else None
        if table and writer_of(store, table) == (model, role):
            found.append(Output(store, model, role, table, exists=True, ours=True))
    return found


def writer_of(store: Store, table: Table) -> tuple[str, str] | None:
    """The model that wrote an existing table, and its role. Other columns mean another table."""
    columns = "model, table_role, column_names"
    match = _entry(store, table)
    for model, role, written in store.tables.select("tables", columns, match):
        if not table.is_view and written == _column_names(store, table):
            return model, role
    return None


def _entry(store: Store, table: Table) -> dict[str, str]:
    return {"table_schema": _spelling(store, table.schema), "table_name": table.name}


def _spelling(store: Store, schema: Schema) -> str:
    """A schema as the store records it. Its own has no name, so that it can be renamed."""
    return "" if schema == store.schema else dotted(schema.label)


def _column_names(store: Store, table: Table) -> str:
    columns = store.engine.columns(f"SELECT * FROM {store.engine.written(table)}")
    return json.dumps(sorted(column.name for column in columns))


def is_read(store: Store, source: Source, table: Table) -> bool:
    """Whether the source's rows come from this table, directly or not."""
    whole = source.whole
    if whole and not (whole.is_view or whole.has_children or table.has_children):
        return whole == table
    return store.engine.reads(f"SELECT * FROM {source.relation} AS source", table)


def named_table(engine: Engine, name: str, schema: str | None, option: str) -> Table:
    """The table that `option` gives as `table` or `schema.table`. It need not exist."""
    *path, bare = names.split(name, ".")
    if not bare:
        raise InputError(f"{option} takes a table's name, not {name!r}.")
    return Table(find_schema(engine, names.dotted(path) if path else schema), bare)


def check_table_name(engine: Engine, name: str, option: str) -> None:
    """Refuse a name that the engine cannot hold, or that the bookkeeping has."""
    engine.check_name(name, option)
    if name.lower() in (f"kmeans_{table}" for table in ("format", *MODEL_TABLES)):
        raise InputError(f"{name} is a bookkeeping table. Use another {option}.")


def hold_table(engine: Engine, table: Table) -> None:
    """Keep other writers of this name out until the transaction ends."""
    if not engine.lock(table.schema, f"table {table.name.lower()}"):
        raise BusyError(f"Another run is writing {table.name}. Try again later.")


def short_name(engine: Engine, table: Table) -> str:
    """The name by which a user finds the table."""
    return table.name if table.schema == engine.default_schema() else str(table)


def plan_outputs(
    store: Store,
    model: str,
    source: Source,
    replace: bool,
    moves: bool = False,
    offers: str = OFFERS,
) -> dict[str, Output]:
    """The model's tables by role. Once it has a table of moves, that is always one of them."""
    match = {"model": model, "table_role": "moves"}
    moves = moves or bool(store.tables.select("tables", "table_name", match))
    roles = ["clusters", "centroids", "moves"] if moves else ["clusters", "centroids"]
    outputs = {
        role: plan_output(
            store, model, role, table_name(model, role), source, replace, offers=offers
        )
        for role in roles
    }
    return outputs | {"history": plan_history(store, model, source)}


def plan_history(store: Store, model: str, source: Source | None) -> Output:
    """Plan the model's history. A table that has its name may be one too, so none is replaced."""
    name = history_name(store.engine.dialect, model)
    offers = (
        f"The history of {model} goes there, and even --replace does not overwrite it. "
        "Rename it, or undo any change to its columns."
    )
    return plan_output(store, model, "history", name, source, replace=False, offers=offers)


def history_name(dialect: Dialect, model: str, suffix: str = "") -> str:
    """Name a model's history. It is the longest name, so a long model's is cut to fit."""
    name = table_name(model, f"cluster_history{suffix}")
    excess = len(name.encode()) - dialect.max_name_bytes
    if excess <= 0:
        return name
    stem = model.encode()[: -excess - 9].decode(errors="ignore")
    return f"{stem}_{zlib.crc32(model.encode()):08x}{name.removeprefix(model)}"
