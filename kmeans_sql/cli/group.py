"""The `kmeans-sql` group, which each module in `commands` adds to."""

import io
import sys

import click

from kmeans_sql.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="kmeans-sql")
@click.pass_context
def cli(context: click.Context) -> None:
    """Cluster a table inside the database that holds it.

    \b
    Example:
      kmeans-sql demo
      kmeans-sql run --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3
    """
    # A label that the output's encoding lacks must not fail a finished run. SQL has to stay exact.
    if context.invoked_subcommand != "sql" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@cli.group()
def sql() -> None:
    """Print SQL to review or to run elsewhere.

    \b
    Example:
      kmeans-sql sql install --dialect postgresql
    """
