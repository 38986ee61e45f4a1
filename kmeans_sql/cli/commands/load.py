"""`load`."""

from typing import Any

import click

from kmeans_sql.cli.group import cli
from kmeans_sql.cli.options import reading_options, timeout_option
from kmeans_sql.cli.printing import table
from kmeans_sql.cli.session import Session, with_session


@cli.command()
@click.argument("file")
@click.option("--table", metavar="T", help="The table to make. Default: the file's name.")
@reading_options
@click.option("--replace", is_flag=True, help="Overwrite the table if it exists.")
@timeout_option
@with_session
def load(session: Session, **options: Any) -> None:
    """Read a CSV, Excel or Parquet file into a table.

    \b
    Example:
      kmeans-sql load customers.xlsx --table customers
    """
    with session.connect(create=True) as db:
        loaded = db.load(**options)
    text = (
        f"{table(['column', 'type'], list(loaded.columns.items()))}\n\n"
        f"Loaded {loaded.rows:,} rows into {loaded.table} in {loaded.database}"
    )
    session.show(loaded.to_dict(), text, loaded.warnings)
