"""`refresh` and `job`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from kmeans_sql.cli.group import cli
from kmeans_sql.cli.options import (
    force_option,
    keep_scaling_option,
    model_options,
    overwrite_option,
    stacked,
    timeout_option,
)
from kmeans_sql.cli.printing import describe_result, shown
from kmeans_sql.cli.session import Session, with_session

if TYPE_CHECKING:
    from kmeans_sql.workflows.job import Step

rescale_option = stacked(
    click.option("--rescale", is_flag=True, help="Also learn new categories."),
    keep_scaling_option,
)


@cli.command()
@click.argument("model")
@rescale_option
@model_options("gates")
@force_option
@overwrite_option
@timeout_option
@with_session
def refresh(session: Session, **options: Any) -> None:
    """Refit a stored model on today's rows, and list who moved.

    \b
    Example:
      kmeans-sql refresh PERFIL --max-moved 0.2
    """
    with session.connect() as db:
        result = db.refresh(**options)
    drift = ", ".join(f"{c.label} {shown(round(result.drift[c.id], 4))}" for c in result.clusters)
    lines = [describe_result(result), f"Drift:     {drift}"]
    if result.moved_rows is not None:
        lines.append(
            f"Rows:      {result.moved_rows:,} moved, {result.new_rows:,} new, "
            f"{result.gone_rows:,} gone"
        )
    session.show(result.to_dict(), "\n".join(lines), result.warnings)


@cli.command()
@click.argument("file")
@rescale_option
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
    from kmeans_sql.workflows.job_file import JobFile

    session = replace(session, url=JobFile.read(file).target(session.url), as_json=True)

    def report(step: "Step") -> None:
        session.show(step.to_dict(), "")
        if step.error:
            click.echo(f"Error: {step.model}: {step.error}", err=True)

    with session.connect() as db:
        steps = db.job(file, schema=session.schema, each=report, **options)
    sys.exit(max(step.exit_code for step in steps))
