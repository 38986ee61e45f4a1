"""`run` and `demo`."""

from typing import Any

from kmeans_sql.api import Database
from kmeans_sql.cli.files import file_options
from kmeans_sql.cli.group import cli
from kmeans_sql.cli.printing import show_result
from kmeans_sql.cli.publishing import fit_and_show, publishing_options
from kmeans_sql.cli.session import Session, model_options, with_session


@cli.command()
@model_options()
@file_options
@publishing_options
@with_session
def run(session: Session, **options: Any) -> None:
    """Cluster a table, and write the clusters and their centres as tables.

    \b
    Example:
      kmeans-sql run --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3
      kmeans-sql run --file customers.csv --cols orders,spend --k 3 --export segments.xlsx
    """
    fit_and_show(session, Database.run, options)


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
