"""The commands that start from rows: `run`, `demo`, `rfm`, `choose-k`, `explain` and `load`."""

from collections.abc import Callable
from typing import Any

import click

from kmeans_sql.cli.options import (
    as_of_option,
    file_options,
    model_option,
    model_options,
    publishing_options,
    reading_options,
    timeout_option,
)
from kmeans_sql.cli.session import Session, cli, with_session
from kmeans_sql.database import MAX_SHOWN_ROWS, SHOWN_ROWS, Database
from kmeans_sql.options import CHOOSE_K_GROUPS
from kmeans_sql.results import Result
from kmeans_sql.results.printing import (
    describe_choice,
    describe_explanation,
    describe_result,
    saved_files,
)
from kmeans_sql.results.text import table


@cli.command()
@model_options()
@as_of_option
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
@click.option("--window", metavar="365d", help="Count orders and spend over only so many days.")
@click.option("--timezone", metavar="NAME", help="Where a day begins. Default: the session's zone.")
@model_option("col_weight")
@click.option("--k", metavar="N|auto", help="The number of segments. Default 4.")
@click.option(
    "--model", metavar="NAME", help="The model's name. Default: TABLE_rfm, or rfm for a query."
)
@model_options("output", "gates", "history", without=("model", "keep"))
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


@cli.command("choose-k")
@model_options(*CHOOSE_K_GROUPS)
@click.option(
    "--k",
    metavar="2-10",
    help="A range, or a list such as 10,20,40. Default: 2-10, and on to 30 while that helps.",
)
@click.option(
    "--method",
    metavar="a,b",
    help="Some of elbow, silhouette, davies_bouldin, calinski_harabasz, gap, aic, bic, cv and "
    "hierarchy. Default: all.",
)
@file_options
@click.option("--plot", metavar="FILE", help="Draw the scores and each k, as .png or .svg.")
@timeout_option
@with_session
def choose_k(session: Session, **options: Any) -> None:
    """Compare numbers of clusters, and recommend one. Writes no table.

    \b
    Example:
      kmeans-sql choose-k --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 2-10
    """
    with session.for_rows(options["file"]).connect(read_only=True) as db:
        choice = db.choose_k(**options)
    session.show(choice.to_dict(), describe_choice(choice) + saved_files(options), choice.warnings)


@cli.command()
@model_options()
@click.option(
    "--show-rows",
    metavar="N",
    help="Show each row's distances if there are at most this many rows. "
    f"Default {SHOWN_ROWS}, and {MAX_SHOWN_ROWS} with --export.",
)
@file_options
@click.option("--export", metavar="FILE", help="Save a sheet per iteration as .xlsx.")
@timeout_option
@with_session
def explain(session: Session, **options: Any) -> None:
    """Show each iteration of a fit. Writes no table.

    \b
    Example:
      kmeans-sql explain --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3 --init first
    """
    with session.for_rows(options["file"]).connect(read_only=True) as db:
        explanation = db.explain(**options)
    text = describe_explanation(explanation, rows=not options["export"])
    session.show(explanation.to_dict(), text + saved_files(options), explanation.result.warnings)


@cli.command()
@click.argument("file")
@click.option("--table", metavar="T", help="The table to make. Default: the file's name.")
@reading_options
@click.option("--replace", is_flag=True, help="Overwrite the table if it exists.")
@timeout_option
@with_session
def load(session: Session, **options: Any) -> None:
    """Read a CSV, Excel or Parquet file into a table.

    \b
    Example:
      kmeans-sql load customers.xlsx --table customers
    """
    with session.connect(create=True) as db:
        loaded = db.load(**options)
    text = (
        f"{table(['column', 'type'], list(loaded.columns.items()))}\n\n"
        f"Loaded {loaded.rows:,} rows into {loaded.table} in {loaded.database}"
    )
    session.show(loaded.to_dict(), text, loaded.warnings)
