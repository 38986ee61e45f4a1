"""`report`."""

from typing import Any

import click

from kmeans_sql.cli.group import cli
from kmeans_sql.cli.options import timeout_option
from kmeans_sql.cli.session import Session, with_session


@cli.command()
@click.argument("model")
@click.option("--out", required=True, metavar="FILE.html", help="The file to write.")
@timeout_option
@with_session
def report(session: Session, **options: Any) -> None:
    """Describe a model's segments in one offline HTML file.

    \b
    Example:
      kmeans-sql report PERFIL --out perfil.html
    """
    with session.connect(read_only=True) as db:
        written = db.report(**options)
    session.show(written.to_dict(), f"Wrote the report on {written.model} to {written.out}")
