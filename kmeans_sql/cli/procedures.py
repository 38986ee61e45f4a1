"""`install` and `uninstall`, and `sql install`, `sql uninstall` and `sql steps`."""

from typing import Any

import click

from kmeans_sql.cli.options import keep_scaling_option
from kmeans_sql.cli.session import Session, cli, sql, with_session

DIALECTS = "duckdb|postgresql|tsql"
dims_option = click.option("--dims", metavar="N", help="The number of columns. Default 2.")
model_option = click.option(
    "--model", metavar="NAME", help="This model's refresh, in place of DIST and ST_KMEANS."
)
dialect_option = click.option("--dialect", metavar=DIALECTS, required=True, help="The SQL dialect.")


@cli.command()
@dims_option
@model_option
@keep_scaling_option
@with_session
def install(session: Session, **options: Any) -> None:
    """Install DIST and ST_KMEANS, or a model's refresh procedure.

    \b
    Example:
      kmeans-sql install
      kmeans-sql install --dims 3
    """
    with session.connect() as db:
        names = db.install(**options)
        place = db.engine.location
    session.show({"installed": names}, f"Installed {', '.join(names)} in {place}.")


@cli.command()
@click.option("--dims", metavar="N", help="Only the routines for this many columns.")
@click.option("--model", metavar="NAME", help="Only this model's refresh.")
@with_session
def uninstall(session: Session, **options: Any) -> None:
    """Remove the stored procedures that were installed. Results and models stay.

    \b
    Example:
      kmeans-sql uninstall
    """
    with session.connect() as db:
        names = db.uninstall(**options)
        place = db.engine.location
    removed = ", ".join(names) or "nothing"
    session.show({"removed": names}, f"Removed {removed} from {place}.")


@sql.command("install")
@click.option("--dialect", metavar=DIALECTS, help="The SQL dialect. Not needed with --model.")
@dims_option
@model_option
@keep_scaling_option
@with_session
def sql_install(session: Session, **options: Any) -> None:
    """Print the script that installs the procedures. Only --model connects.

    \b
    Example:
      kmeans-sql sql install --dialect postgresql --dims 3
    """
    from kmeans_sql.commands.install import check_keep_scaling, install_script

    check_keep_scaling(options["model"], options["keep_scaling"])
    if options["model"] is not None:
        with session.connect(read_only=True) as db:
            script = db.sql_install(**options)
    elif options["dialect"] is None:
        raise click.UsageError(f"Give --dialect {DIALECTS}, or --model.")
    else:
        script = install_script(options["dialect"], session.schema, options["dims"])
    session.show_sql(script)


@sql.command("uninstall")
@dialect_option
@dims_option
@model_option
@click.option("--schema", metavar="S", help="The schema that holds the procedures.")
def sql_uninstall(**options: Any) -> None:
    """Print the script that removes the procedures.

    \b
    Example:
      kmeans-sql sql uninstall --dialect tsql
    """
    from kmeans_sql.commands.install import uninstall_script

    click.echo(uninstall_script(**options))


@sql.command("steps")
@dialect_option
@dims_option
@click.option("--k", metavar="N", help="The number of clusters. Default 3.")
def sql_steps(**options: Any) -> None:
    """Print one iteration's statements, to read or to run by hand.

    \b
    Example:
      kmeans-sql sql steps --dialect duckdb --k 2
    """
    from kmeans_sql.commands.install import steps_script

    click.echo(steps_script(**options))
