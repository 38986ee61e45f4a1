"""`refresh` and `job`."""

from typing import Any

import click

from kmeans_sql.cli.group import cli
from kmeans_sql.cli.printing import show_result, shown
from kmeans_sql.cli.session import Session, model_options, timeout_option, with_session

force_option = click.option("--force", is_flag=True, help="Skip the gates this once.")


@cli.command()
@click.argument("model")
@click.option("--rescale", is_flag=True, help="Recompute the scaling and the categories.")
@model_options("gates")
@force_option
@click.option("--replace", is_flag=True, help="Overwrite a table that the model did not write.")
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
    lines = [f"Drift:     {drift}"]
    if result.moved_rows is not None:
        lines.append(
            f"Rows:      {result.moved_rows:,} moved, {result.new_rows:,} new, "
            f"{result.gone_rows:,} gone"
        )
    show_result(session, result, "\n".join(lines))
