"""`choose-k` and `explain`."""

from typing import Any

import click

from kmeans_sql.api.analysis import CHOOSE_K_GROUPS, SHOWN_ROWS
from kmeans_sql.cli.group import cli
from kmeans_sql.cli.session import Session, model_options, timeout_option, with_session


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
@click.option("--plot", metavar="FILE", help="Draw the scores and each k, as .png or .svg.")
@timeout_option
@with_session
def choose_k(session: Session, **options: Any) -> None:
    """Compare numbers of clusters, and recommend one. Writes no table.

    \b
    Example:
      kmeans-sql choose-k --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 2-10
    """
    from kmeans_sql.cli.analysis_text import describe_choice

    with session.connect(read_only=True) as db:
        choice = db.choose_k(**options)
    session.show(choice.to_dict(), lambda: describe_choice(choice))


@cli.command()
@model_options()
@click.option(
    "--show-rows",
    metavar="N",
    default=str(SHOWN_ROWS),
    help=f"Show each row's distances if there are at most this many. Default {SHOWN_ROWS}.",
)
@timeout_option
@with_session
def explain(session: Session, **options: Any) -> None:
    """Show each iteration of a fit. Writes no table.

    \b
    Example:
      kmeans-sql explain --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3 --init first
    """
    from kmeans_sql.cli.analysis_text import describe_explanation

    with session.connect(read_only=True) as db:
        explanation = db.explain(**options)
    session.show(explanation.to_dict(), lambda: describe_explanation(explanation))
    for warning in explanation.result.warnings:
        click.echo(f"Warning: {warning}", err=True)
