"""`demo`: Northwind's orders, and PERFIL, a table of its customers."""

import csv
from importlib import resources

from kmeans_sql.backends.catalog import Table, existing_table
from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.upgrade import open_for_writing
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.publish.tables import DEMO, Output, writer_of
from kmeans_sql.store.models import Store

OWNER = "(demo)"
COLUMNS = ("QTD_PEDIDOS", "QTD_GASTA")
LABELS = ("Bronze", "Prata", "Ouro")
_FILES = {
    "orders": {"OrderID": "INTEGER", "CustomerID": "VARCHAR(5)", "OrderDate": "DATE"},
    "order_details": {
        "OrderID": "INTEGER",
        "ProductID": "INTEGER",
        "UnitPrice": "DECIMAL(10, 2)",
        "Quantity": "INTEGER",
        "Discount": "DECIMAL(4, 2)",
    },
    "products": {"ProductID": "INTEGER", "ProductName": "TEXT"},
}


def load_demo(engine: Engine, schema: str | None) -> Table:
    """Make the demo's tables and return PERFIL. Those made by an earlier demo stay as they are."""
    store = open_for_writing(engine, schema)
    names = [*(f"northwind_{name}" for name in _FILES), "PERFIL"]
    orders, lines, _, perfil = tables = [Table(store.schema, _spelled(engine, n)) for n in names]
    with engine.transaction():
        if not engine.lock(store.schema, OWNER):
            raise BusyError("Another demo is loading. Try again later.")
        for table in [table for table in tables if _is_missing(store, table)]:
            if table == perfil:
                name = engine.new_name(table)
                for step in ("create", "fill"):
                    sources = {"orders": engine.written(orders), "lines": engine.written(lines)}
                    engine.write(engine.dialect.render("demo", step=step, perfil=name, **sources))
            else:
                _load(engine, table, table.name.removeprefix("northwind_"))
            Output(store, OWNER, DEMO, table, exists=True, ours=True).register()
    return perfil


def _is_missing(store: Store, table: Table) -> bool:
    found = existing_table(store.engine, table)
    if found and writer_of(store, found) != (OWNER, DEMO):
        raise InputError(
            f"The table {found.name} exists, and the demo did not make it. "
            "Run the demo in another --schema or at another --url."
        )
    return found is None


def _load(engine: Engine, table: Table, name: str) -> None:
    text = (resources.files("kmeans_sql") / "demo_data" / f"{name}.csv").read_text("utf-8")
    _, *rows = csv.reader(text.splitlines())
    types = {
        _spelled(engine, column): sql_type.replace("TEXT", engine.dialect.text_type)
        for column, sql_type in _FILES[name].items()
    }
    engine.create_table(table, engine.dialect.render("typed_rows", types=types, rows=rows))


def _spelled(engine: Engine, name: str) -> str:
    """The name as the database would store it unquoted."""
    return name.lower() if engine.dialect.lowercases_names else name
