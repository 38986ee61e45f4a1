"""`report` and `rfm`."""

from typing import Any

import click

from kmeans_sql.api import Database
from kmeans_sql.cli.files import file_options
from kmeans_sql.cli.group import cli
from kmeans_sql.cli.publishing import fit_and_show, publishing_options
from kmeans_sql.cli.session import Session, model_options, timeout_option, with_session


@cli.command()
@click.argument("model")
@click.option("--out", required=True, metavar="FILE.html", help="The file to write.")
@timeout_option
@with_session
def report(session: Session, **options: Any) -> None:
    """Describe a model's segments in one HTML file that opens offline.

    \b
    Example:
      kmeans-sql report PERFIL --out perfil.html
    """
    with session.connect(read_only=True) as db:
        written = db.report(**options)
    session.show(written.to_dict(), lambda: f"Wrote the report on {written.model} to {written.out}")


@cli.command()
@model_options("source", without=("cols", "key", "query"))
@click.option("--query", metavar="SQL", help="A SELECT in place of a table.")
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
    "--model", metavar="NAME", help="The model's name. Default: the table's, followed by _rfm."
)
@model_options("output", "gates", without=("model", "keep"))
@click.option("--seed", metavar="N", help="The seed of every random choice. Default 0.")
@publishing_options
@with_session
def rfm(session: Session, **options: Any) -> None:
    """Segment customers by the recency, frequency and monetary value of their orders.

    \b
    Example:
      kmeans-sql rfm --table orders --customer customer_id --date ordered_at \\
          --amount "price * quantity" --order order_id
    """
    fit_and_show(session, Database.rfm, options)
