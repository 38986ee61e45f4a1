"""The commands that say what a model has found: `profile`, `report` and `outliers`."""

from typing import Any

import click

from kmeans_sql.cli.options import (
    export_option,
    file_options,
    overwrite_option,
    reference_day_option,
    rows_options,
    stacked,
    timeout_option,
)
from kmeans_sql.cli.session import Session, cli, with_session
from kmeans_sql.database import DEFAULT_TOP
from kmeans_sql.results.printing import describe_outliers, describe_profile, destinations

profile_options = stacked(
    click.option("--profile", metavar="a,b", help="More columns to describe each segment by."),
    click.option("--sum", metavar="a,b", help="Columns to give each segment's share of."),
)


@cli.command()
@click.argument("model")
@profile_options
@timeout_option
@with_session
def profile(session: Session, **options: Any) -> None:
    """Give each segment's means, medians and shares.

    \b
    Example:
      kmeans-sql profile PERFIL --sum QTD_GASTA
    """
    with session.connect(read_only=True) as db:
        found = db.profile(**options)
    session.show(found.to_dict(), describe_profile(found), found.warnings)


@cli.command()
@click.argument("model")
@click.option("--out", required=True, metavar="FILE", help="The file to write: .html or .xlsx.")
@profile_options
@click.option("--title", metavar="TEXT", help="The heading. Default: the model's name.")
@click.option("--since", metavar="DATE", help="Show sizes and flows from the end of this date.")
@click.option("--until", metavar="DATE", help="And up to the end of this one. Default: the latest.")
@timeout_option
@with_session
def report(session: Session, **options: Any) -> None:
    """Describe a model's segments in one offline HTML file, or in a workbook.

    \b
    Example:
      kmeans-sql report PERFIL --out perfil.html
      kmeans-sql report PERFIL --sum QTD_GASTA --title "Our customers" --out perfil.xlsx
    """
    with session.connect(read_only=True) as db:
        written = db.report(**options)
    text = f"Wrote the report on {written.model} to {written.out}"
    session.show(written.to_dict(), text, written.warnings)


@cli.command()
@click.argument("model")
@click.option(
    "--top",
    default=str(DEFAULT_TOP),
    metavar="N|P%",
    help=f"How many rows, or which share of them. Default {DEFAULT_TOP}.",
)
@rows_options
@reference_day_option
@file_options
@export_option
@click.option("--output", metavar="T", help="The table to write the unusual rows to.")
@overwrite_option
@timeout_option
@with_session
def outliers(session: Session, **options: Any) -> None:
    """List the most unusual of a model's rows, or of other rows.

    \b
    Example:
      kmeans-sql outliers PERFIL --top 5
      kmeans-sql outliers PERFIL --top 10% --export unusual.csv
    """
    with session.connect(read_only=not options["output"]) as db:
        found = db.outliers(**options)
    if found.output or options["export"]:
        wrote = f"{found.rows:,} rows to {destinations(found.output, options['export'])}"
        text = f"{describe_outliers(found.outliers[:DEFAULT_TOP])}\n\nWrote:     {wrote}"
    else:
        text = describe_outliers(found.outliers)
    session.show(found.to_dict(), text, found.warnings)
