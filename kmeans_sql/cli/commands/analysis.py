"""`choose-k` and `explain`."""

from typing import Any

import click

from kmeans_sql.api.analysis import CHOOSE_K_GROUPS, MAX_SHOWN_ROWS, SHOWN_ROWS
from kmeans_sql.cli.group import cli
from kmeans_sql.cli.options import file_options, model_options, timeout_option
from kmeans_sql.cli.printing import saved_files
from kmeans_sql.cli.session import Session, with_session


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
    from kmeans_sql.cli.analysis_text import describe_choice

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
    from kmeans_sql.cli.analysis_text import describe_explanation

    with session.for_rows(options["file"]).connect(read_only=True) as db:
        explanation = db.explain(**options)
    text = describe_explanation(explanation, rows=not options["export"])
    session.show(explanation.to_dict(), text + saved_files(options), explanation.result.warnings)
