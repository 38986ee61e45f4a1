"""Output tables: which ones may be written, and who wrote them."""

import json
from dataclasses import dataclass

from kmeans_sql.data.source import Source
from kmeans_sql.engines.catalog import Table
from kmeans_sql.engines.lookup import existing_table
from kmeans_sql.errors import InputError
from kmeans_sql.results.store import Store

OFFERS = "Use another --model, look first with --no-write, or overwrite it with --replace."
_BOOKKEEPING = ("format", "models", "clusters", "centers", "tables", "runs", "run_clusters")


@dataclass(frozen=True)
class Output:
    """A table that a model is cleared to write."""

    store: Store
    model: str
    role: str
    table: Table
    exists: bool
    #: Whether it exists and this model wrote it.
    ours: bool

    def write(self, select: str) -> str:
        """Publish a query's rows, and return where this transaction can read them."""
        engine = self.store.engine
        if self.ours:
            engine.replace_table(self.table, select)
        else:
            if self.exists:
                engine.drop_table(self.table)
            engine.create_table(self.table, select)
        self.register()
        return engine.written(self.table)

    def register(self) -> None:
        """Record that the model wrote the table, and with which columns."""
        engine, registry = self.store.engine, self.store.table("tables")
        engine.delete(registry, {"table_name": self.table.name})
        engine.insert(
            registry,
            ["table_name", "model", "table_role", "column_names"],
            [(self.table.name, self.model, self.role, _column_names(self.store, self.table))],
        )


def clear_output(
    store: Store, model: str, role: str, name: str, source: Source | None, replace: bool
) -> Output:
    """Refuse a table that writing would damage. `role` is such as clusters or centroids."""
    engine = store.engine
    if len(name.encode()) > engine.dialect.max_name_bytes:
        raise InputError(
            f"The table name {name} is longer than the {engine.dialect.max_name_bytes} bytes that "
            "this database keeps. Give a shorter --model."
        )
    if name.lower() in (store.table(table).name for table in _BOOKKEEPING):
        raise InputError(f"{name} is a bookkeeping table. Use another --model.")
    table = existing_table(engine, Table(store.schema, name))
    if table is None:
        return Output(store, model, role, Table(store.schema, name), exists=False, ours=False)
    if source and _is_read(store, source, table):
        raise InputError(f"{name} is the source, which is never replaced. Use another --model.")
    if table.is_view:
        raise InputError(f"{name} is a view, which is never replaced. Use another --model.")
    writer = writer_of(store, table)
    if writer != (model, role) and not replace:
        origin = f"the model {writer[0]} wrote it" if writer else "this model did not write it"
        raise InputError(f"The table {name} exists, and {origin}. {OFFERS}")
    return Output(store, model, role, table, exists=True, ours=writer is not None)


def writer_of(store: Store, table: Table) -> tuple[str, str] | None:
    """The model that wrote an existing table, and its role. Other columns mean another table."""
    columns, match = "model, table_role, column_names", {"table_name": table.name}
    for model, role, written in store.engine.select(store.table("tables"), columns, match):
        if not table.is_view and written == _column_names(store, table):
            return model, role
    return None


def _column_names(store: Store, table: Table) -> str:
    columns = store.engine.columns(f"SELECT * FROM {store.engine.written(table)}")
    return json.dumps(sorted(column.name for column in columns))


def _is_read(store: Store, source: Source, table: Table) -> bool:
    if source.whole and not source.whole.is_view:
        return source.whole == table
    return store.engine.reads(f"SELECT * FROM {source.relation} AS source", table)
