"""The `kmeans-sql` group, which each module in `commands` adds to."""

import click

from kmeans_sql.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="kmeans-sql")
def cli() -> None:
    """Cluster a table inside the database that holds it.

    \b
    Example:
      kmeans-sql demo
      kmeans-sql run --table PERFIL --cols QTD_PEDIDOS,QTD_GASTA --k 3
    """


@cli.group()
def sql() -> None:
    """Print SQL to review or to run elsewhere.

    \b
    Example:
      kmeans-sql sql install --dialect postgresql
    """
