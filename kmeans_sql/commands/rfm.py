"""`rfm`: an ordinary run on a query that summarises each customer's orders."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.run import run
from kmeans_sql.errors import InputError
from kmeans_sql.model import table_name
from kmeans_sql.options import Definition, Orders
from kmeans_sql.results import Result
from kmeans_sql.rfm import COLUMNS
from kmeans_sql.rfm.orders import OrderTable

#: A few large customers would otherwise take most of the segments.
_FIXED = {"cols": COLUMNS, "log": COLUMNS[1:]}


def parse_rfm(options: Mapping[str, Any]) -> Definition:
    """Read the options of `rfm` that it shares with `run`. The source is still the orders."""
    for name in (*_FIXED, "key", "exclude"):
        if name in options:
            raise InputError(f"rfm sets {name} itself. Leave it out, or use run with --query.")
    given = Definition.parse({**options, **_FIXED})
    return replace(given, k=given.k or 4, order_by=given.order_by or "monetary")


def on_customers(given: Definition, table: OrderTable) -> Definition:
    """The definition with the customers of these orders as its source."""
    orders = table.source.table
    return replace(
        given,
        table=None,
        where=None,
        query=table.customers(),
        key=(table.key,),
        model=given.model or (table_name(orders.name, "rfm") if orders else "rfm"),
    )


def rfm(engine: Engine, orders: Orders, given: Definition, controls: Controls) -> Result:
    """Sum orders up by customer, cluster those, and publish the segments."""
    started = time.perf_counter()
    table = OrderTable.find(engine, orders)
    definition = on_customers(given, table)
    with engine.transaction():
        notes = table.inspect()
    result = run(engine, definition, replace(controls, orders=table.orders))
    seconds = time.perf_counter() - started
    return replace(result, warnings=(*notes, *result.warnings), seconds=seconds)
