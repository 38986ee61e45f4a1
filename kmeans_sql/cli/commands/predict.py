"""`predict` and `sql predict`."""

from typing import TYPE_CHECKING, Any

import click

from kmeans_sql.cli.group import cli, sql
from kmeans_sql.cli.options import (
    export_option,
    file_options,
    model_options,
    overwrite_option,
    stacked,
    timeout_option,
)
from kmeans_sql.cli.printing import shown, table
from kmeans_sql.cli.session import Session, with_session

if TYPE_CHECKING:
    from kmeans_sql.results.predictions import Prediction, Scored


scoring_options = stacked(
    model_options("source", without=("cols", "key")),
    click.option(
        "--key", metavar="a,b", help="Copy only this key and the features. Default: every column."
    ),
    click.option(
        "--keep", metavar="a,b", help="Copy these besides the key and the features, and no others."
    ),
    click.option("--soft", is_flag=True, help="Add the membership of each cluster."),
)


@cli.command()
@click.argument("model")
@click.option("--values", metavar="a=1,b=2", help="One row to classify.")
@scoring_options
@file_options
@export_option
@click.option("--output", metavar="T", help="The table to write the classified rows to.")
@overwrite_option
@timeout_option
@with_session
def predict(session: Session, **options: Any) -> None:
    """Classify a row or a table with a stored model.

    \b
    Example:
      kmeans-sql predict PERFIL --values QTD_PEDIDOS=12,QTD_GASTA=30000
      kmeans-sql predict PERFIL --table PERFIL --output PERFIL_SCORED
    """
    from kmeans_sql.results.predictions import Prediction

    with session.connect(read_only=not options["output"]) as db:
        found = db.predict(**options)
    text = _one_row(found) if isinstance(found, Prediction) else _rows(found, options["export"])
    session.show(found.to_dict(), text, found.warnings)


@sql.command("predict")
@click.argument("model")
@scoring_options
@with_session
def sql_predict(session: Session, **options: Any) -> None:
    """Print a SELECT that classifies rows by today's centres.

    \b
    Example:
      kmeans-sql sql predict PERFIL
    """
    with session.connect(read_only=True) as db:
        select = db.sql_predict(**options)
    session.show_sql(select)


def _one_row(found: "Prediction") -> str:
    shares = {f"membership_{i}": share for i, share in (found.memberships or {}).items()}
    row = [found.cluster_id, found.cluster_label, found.distance, *shares.values()]
    return table(["cluster_id", "cluster_label", "distance", *shares], [row])


def _rows(found: "Scored", export: str | None) -> str:
    sizes = table(["cluster", "label", "rows"], [[c.id, c.label, c.size] for c in found.clusters])
    written = ", ".join(filter(None, [found.output, export]))
    skipped = f", {shown(found.skipped_rows)} skipped" * bool(found.skipped_rows)
    return (
        f"{sizes}\n\nClassified: {shown(found.rows)} rows{skipped}\n"
        f"Wrote:      {written or 'nothing (give --output or --export)'}"
    )
