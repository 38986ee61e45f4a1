"""`run`, `demo` and `rfm`: the commands that fit a new model."""

from collections.abc import Callable
from typing import Any

import click

from kmeans_sql.api import Database
from kmeans_sql.cli.group import cli
from kmeans_sql.cli.options import (
    file_options,
    model_options,
    publishing_options,
)
from kmeans_sql.cli.printing import describe_result, saved_files
from kmeans_sql.cli.session import Session, with_session
from kmeans_sql.results.result import Result


@cli.command()
@model_options()
@file_options
@publishing_options
@with_session
def run(session: Session, **options: Any) -> None:
    """Cluster a table, and write its clusters and centres as tables.

    \b
    Example:
      kmeans-sql run --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3
      kmeans-sql run --file customers.csv --cols orders,spend --k 3 --export segments.xlsx
    """
    _fit(session, Database.run, options)


@cli.command()
@with_session
def demo(session: Session) -> None:
    """Load Northwind's orders, build the table PERFIL and cluster it.

    \b
    Example:
      kmeans-sql demo --url shop.duckdb
    """
    with session.connect(create=True) as db:
        result = db.demo()
    session.show(result.to_dict(), describe_result(result), result.warnings)


@cli.command()
@model_options("source", without=("cols", "key"))
@file_options
@click.option("--customer", required=True, metavar="COL", help="Who placed the order.")
@click.option("--date", required=True, metavar="COL", help="When: a date or a timestamp.")
@click.option(
    "--amount",
    required=True,
    metavar="SQL",
    help="The value of a row: a column or an expression. A refund is negative.",
)
@click.option("--order", metavar="COL", help="The order's number, if an order has several rows.")
@click.option(
    "--as-of",
    metavar="DATE|today",
    help="Count recency from this day, and ignore later orders. Default: the latest purchase.",
)
@click.option("--k", metavar="N|auto", help="The number of segments. Default 4.")
@click.option(
    "--model", metavar="NAME", help="The model's name. Default: TABLE_rfm, or rfm for a query."
)
@model_options("output", "gates", without=("model", "keep"))
@click.option("--seed", metavar="N", help="The seed of every random choice. Default 0.")
@publishing_options
@with_session
def rfm(session: Session, **options: Any) -> None:
    """Segment customers by recency, frequency and monetary value.

    \b
    Example:
      kmeans-sql rfm --table orders --customer customer_id --date ordered_at \\
          --amount "price * quantity" --order order_id
    """
    _fit(session, Database.rfm, options)


def _fit(session: Session, method: Callable[..., Result], options: dict[str, Any]) -> None:
    with session.for_rows(options["file"]).connect(read_only=options["no_write"]) as db:
        result = method(db, **options)
    session.show(result.to_dict(), describe_result(result) + saved_files(options), result.warnings)
