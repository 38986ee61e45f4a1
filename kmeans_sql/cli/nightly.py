"""The commands that apply a stored model: `refresh`, `job`, `predict` and `sql predict`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from kmeans_sql.cli.options import (
    as_of_option,
    export_option,
    file_options,
    force_option,
    keep_scaling_option,
    model_options,
    overwrite_option,
    reference_day_option,
    rows_options,
    stacked,
    timeout_option,
)
from kmeans_sql.cli.session import Session, cli, sql, with_session
from kmeans_sql.results.printing import (
    classified,
    describe_moves,
    describe_result,
    describe_shares,
    destinations,
)
from kmeans_sql.results.text import shown, table

if TYPE_CHECKING:
    from kmeans_sql.commands.job import JobStep
    from kmeans_sql.results import Prediction, Scored

night_options = stacked(
    click.option("--rescale", is_flag=True, help="Also learn new categories."),
    keep_scaling_option,
    click.option(
        "--frozen", is_flag=True, help="Assign the rows to the stored centres, and move none."
    ),
    as_of_option,
)
scoring_options = stacked(
    rows_options,
    click.option("--soft", is_flag=True, help="Add the membership of each cluster."),
)


@cli.command()
@click.argument("model")
@night_options
@model_options("gates", "history")
@force_option
@overwrite_option
@timeout_option
@with_session
def refresh(session: Session, **options: Any) -> None:
    """Refit a stored model on today's rows, and list who moved.

    \b
    Example:
      kmeans-sql refresh PERFIL --max-moved 0.2
      kmeans-sql refresh PERFIL --frozen
    """
    with session.connect() as db:
        result = db.refresh(**options)
    drift = ", ".join(f"{c.label} {shown(round(result.drift[c.id], 4))}" for c in result.clusters)
    lines = [describe_result(result), f"Drift:     {drift}", *describe_moves(result)]
    session.show(result.to_dict(), "\n".join(lines), result.warnings)


@cli.command()
@click.argument("file")
@night_options
@force_option
@click.option("--replace", is_flag=True, help="Fit anew the models whose definition has changed.")
@timeout_option
@with_session
def job(session: Session, file: str, **options: Any) -> None:
    """Fit or refresh each [models.NAME] of a TOML file.

    It prints a JSON line for each. The database is --url, else the file's url, else
    KMEANS_SQL_URL; never kmeans.duckdb by default.

    \b
    Example:
      kmeans-sql job nightly.toml
    """
    from kmeans_sql.commands.job import JobFile

    session = replace(session, url=JobFile.read(file).target(session.url), as_json=True)

    def report(step: "JobStep") -> None:
        session.show(step.to_dict(), "")
        if step.error:
            click.echo(f"Error: {step.model}: {step.error}", err=True)

    with session.connect() as db:
        steps = db.job(file, schema=session.schema, each=report, **options)
    sys.exit(max(step.exit_code for step in steps))


@cli.command()
@click.argument("model")
@click.option("--values", metavar="a=1,b=2", help="One row to classify.")
@scoring_options
@reference_day_option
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
    from kmeans_sql.results import Prediction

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
    return table(["cluster_id", "cluster_label", "distance", *shares], [row], leading=1)


def _rows(found: "Scored", export: str | None) -> str:
    return (
        f"{describe_shares(found.clusters)}\n\n{classified(found)}\n"
        f"Wrote:      {destinations(found.output, export)}"
    )
