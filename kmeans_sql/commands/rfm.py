"""`rfm`: an ordinary run on a query that summarises each customer's orders."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kmeans_sql.backends.engine import Engine
from kmeans_sql.commands.controls import Controls
from kmeans_sql.commands.run import run
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.model import table_name
from kmeans_sql.options import Definition
from kmeans_sql.results import Result
from kmeans_sql.rfm import COLUMNS
from kmeans_sql.rfm.orders import Orders, Roles

#: A few large customers would otherwise take most of the segments.
_FIXED = {"cols": COLUMNS, "log": COLUMNS[1:]}


def rfm(engine: Engine, roles: Roles, options: Mapping[str, Any], controls: Controls) -> Result:
    """Sum orders up by customer, cluster those, and publish the segments."""
    started = time.perf_counter()
    for name in (*_FIXED, "key"):
        if name in options:
            raise InputError(f"rfm sets {name} itself. Leave it out, or use run with --query.")
    given = Definition.parse({**options, **_FIXED})
    source = Source.find(engine, given.table, given.query)
    if given.where:
        # Only to refuse a faulty filter, before it is buried in the query.
        Source.find(engine, given.table, given.query, given.where)
    orders = Orders(engine, source, roles, given.where)
    definition = replace(
        given,
        table=None,
        where=None,
        query=orders.customers(),
        key=(orders.key,),
        k=given.k or 4,
        model=given.model or (table_name(source.table.name, "rfm") if source.table else "rfm"),
        order_by=given.order_by or "monetary",
    )
    with engine.transaction():
        notes = orders.inspect()

    result = run(engine, definition, replace(controls, orders=orders.origin))
    seconds = time.perf_counter() - started
    return replace(result, warnings=(*notes, *result.warnings), seconds=seconds)
