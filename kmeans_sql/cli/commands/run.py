"""`run` and `demo`."""

from typing import Any

import click

from kmeans_sql.cli.files import connect_unless_file, export_option, file_options, saved_files
from kmeans_sql.cli.group import cli
from kmeans_sql.cli.printing import show_result
from kmeans_sql.cli.session import Session, model_options, timeout_option, with_session


@cli.command()
@model_options()
@file_options
@export_option
@click.option("--plot", metavar="FILE", help="Draw the clusters as .png or .svg.")
@click.option("--replace", is_flag=True, help="Overwrite another table or model of this name.")
@click.option("--no-write", is_flag=True, help="Fit and print, and write no table.")
@click.option("--force", is_flag=True, help="Skip the gates this once.")
@timeout_option
@with_session
def run(session: Session, **options: Any) -> None:
    """Cluster a table, and write the clusters and their centres as tables.

    \b
    Example:
      kmeans-sql run --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3
      kmeans-sql run --file customers.csv --cols orders,spend --k 3 --export segments.xlsx
    """
    with connect_unless_file(session, options, read_only=options["no_write"]) as db:
        result = db.run(**options)
    show_result(session, result, saved_files(options))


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
    show_result(session, result)
