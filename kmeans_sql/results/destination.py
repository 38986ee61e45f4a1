"""Naming and holding a table that is about to be written."""

from kmeans_sql import names
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.catalog import Table
from kmeans_sql.engines.lookup import find_schema
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.results.store import MODEL_TABLES


def named_table(engine: Engine, name: str, schema: str | None, option: str) -> Table:
    """The table that `option` gives as `table` or `schema.table`. It need not exist."""
    *path, bare = names.split(name, ".")
    if not bare:
        raise InputError(f"{option} takes a table's name, not {name!r}.")
    return Table(find_schema(engine, names.dotted(path) if path else schema), bare)


def check_table_name(engine: Engine, name: str, option: str) -> None:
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
