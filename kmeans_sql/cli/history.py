"""The commands on a model's past: `members`, `moves`, `rollback`, and export and import."""

from typing import Any

import click

from kmeans_sql.cli.options import (
    as_of_option,
    force_option,
    model_options,
    overwrite_option,
    stacked,
    timeout_option,
)
from kmeans_sql.cli.session import Session, cli, with_session
from kmeans_sql.results.printing import (
    describe_moves,
    describe_result,
    describe_shares,
    destinations,
)
from kmeans_sql.results.text import table

answer_options = stacked(
    click.option("--output", metavar="T", help="The table to write the keys to."),
    click.option("--export", metavar="FILE", help="Save the keys as .csv, .xlsx or .parquet."),
    overwrite_option,
    click.option("--force", is_flag=True, help="Answer even if rows of the history were edited."),
    timeout_option,
)


@cli.command()
@click.argument("model")
@click.option("--on", required=True, metavar="DATE", help="The business date, or today.")
@answer_options
@with_session
def members(session: Session, **options: Any) -> None:
    """Give each key's segment as it was at the end of a date.

    \b
    Example:
      kmeans-sql members PERFIL --on 2024-03-31 --export march.csv
    """
    with session.connect(read_only=not options["output"]) as db:
        found = db.members(**options)
    lines = [
        describe_shares(found.clusters),
        "",
        f"Members:   {found.rows:,} at the end of {found.on}, in version {found.version}",
        f"Wrote:     {destinations(found.output, options['export'])}",
    ]
    session.show(found.to_dict(), "\n".join(lines), found.warnings)


@cli.command()
@click.argument("model")
@click.option("--since", required=True, metavar="DATE", help="Compare the end of this date")
@click.option(
    "--until", default="today", metavar="DATE", help="with the end of this. Default: today."
)
@click.option(
    "--from", "from_", metavar="SEGMENT", help="Only out of this one: a label, a number or none."
)
@click.option("--to", metavar="SEGMENT", help="Only into this one.")
@answer_options
@with_session
def moves(session: Session, **options: Any) -> None:
    """Tell who changed segment between two dates.

    \b
    Example:
      kmeans-sql moves PERFIL --since 2024-02-29 --until 2024-03-31 --from Ouro --to Prata
    """
    with session.connect(read_only=not options["output"]) as db:
        found = db.moves(**options)
    rows = [[f.from_label or "(none)", f.to_label or "(none)", f.rows] for f in found.moves]
    lines = [
        table(["from", "to", "rows"], rows) if rows else "Nobody moved.",
        "",
        f"Between:   {found.since} (version {found.since_version}) "
        f"and {found.until} (version {found.until_version})",
        f"Wrote:     {destinations(found.output, options['export'])}",
    ]
    session.show(found.to_dict(), "\n".join(lines), found.warnings)


@cli.command()
@click.argument("model")
@click.option("--to", metavar="VERSION", help="The version to go back to. Default: the previous.")
@as_of_option
@overwrite_option
@timeout_option
@with_session
def rollback(session: Session, **options: Any) -> None:
    """Publish an earlier version's centres, scaling and labels again, on today's rows.

    \b
    Example:
      kmeans-sql rollback PERFIL
      kmeans-sql rollback PERFIL --to 1
    """
    with session.connect() as db:
        result = db.rollback(**options)
    lines = [describe_result(result), f"Restores:  version {result.restores}"]
    session.show(result.to_dict(), "\n".join([*lines, *describe_moves(result)]), result.warnings)


@cli.command("export-model")
@click.argument("model")
@click.option("--out", required=True, metavar="FILE.json", help="The file to write.")
@click.option("--version", metavar="N", help="The version to save. Default: the latest.")
@with_session
def export_model(session: Session, **options: Any) -> None:
    """Save a model as one readable file, with no rows and no address.

    \b
    Example:
      kmeans-sql export-model PERFIL --out perfil.json
    """
    with session.connect(read_only=True) as db:
        saved = db.export_model(**options)
    text = f"Saved version {saved.version} of {saved.model} as {saved.out}"
    session.show(saved.to_dict(), text, saved.warnings)


@cli.command("import-model")
@click.argument("file")
@model_options("source", without=("cols", "key"))
@click.option("--key", metavar="a,b", help="The columns that identify a row. Default: the file's.")
@click.option("--keep", metavar="a,b", help="More columns to copy. Default: the file's.")
@click.option("--model", metavar="NAME", help="The model's name here. Default: the file's.")
@as_of_option
@click.option("--replace", is_flag=True, help="Publish over a model or a table of this name.")
@force_option
@timeout_option
@with_session
def import_model(session: Session, **options: Any) -> None:
    """Publish a saved model on a table of this database, without moving its centres.

    \b
    Example:
      kmeans-sql import-model perfil.json --table PERFIL --model PERFIL_LIVE
    """
    with session.connect() as db:
        result = db.import_model(**options)
    session.show(result.to_dict(), describe_result(result), result.warnings)
