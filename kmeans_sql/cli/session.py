"""The `kmeans-sql` group, and each command's connection and output."""

import functools
import io
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import click

from kmeans_sql.cli.options import Command
from kmeans_sql.database import Database, connect
from kmeans_sql.errors import without_passwords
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


@dataclass(frozen=True)
class Session:
    """The options that every command has: where to connect, and how to print."""

    url: str | None
    schema: str | None
    as_json: bool
    quiet: bool
    echo: bool

    @contextmanager
    def connect(self, create: bool = False, read_only: bool = False) -> Iterator[Database]:
        """Open the database for a block, with progress and --echo going to stderr."""
        with connect(self.url, schema=self.schema, create=create, read_only=read_only) as db:
            showing = sys.stderr.isatty() and not (self.quiet or self.echo)
            db.engine.notify = _warn
            if self.echo:
                db.engine.echo = _echo
            if showing:
                db.engine.progress = _progress
            try:
                yield db
            finally:
                if showing:
                    _progress("")

    def for_rows(self, file: str | None) -> Self:
        """This session, or one in memory when the rows come from --file."""
        if file is None:
            return self
        if self.url or self.schema:
            _warn("--file uses no database. To keep results in one, load the file first.")
        return replace(self, url=":memory:", schema=None)

    def show(self, data: Any, text: str, warnings: Iterable[str] = ()) -> None:
        """Print `data` as JSON if that was asked for, else the text. Warnings go to stderr."""
        click.echo(json.dumps(data, default=str) if self.as_json else text)
        for warning in warnings:
            _warn(warning)

    def show_sql(self, sql: str) -> None:
        """Print a script or a query, with no password in it."""
        shown = without_passwords(sql)
        hidden = "A password in the model's SQL is shown as ***. Put it back before running this."
        self.show({"sql": shown}, shown, [] if shown == sql else [hidden])


def with_session(command: Command) -> Command:
    """Add the connection and output options, and pass them as a first argument."""

    @click.option(
        "--url", metavar="URL", help="The database. Default: KMEANS_SQL_URL, else kmeans.duckdb."
    )
    @click.option("--schema", metavar="S", help="Where output and bookkeeping tables go.")
    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @click.option("--quiet", is_flag=True, help="Show no progress.")
    @click.option("--echo", is_flag=True, help="Print each statement and its time on stderr.")
    @functools.wraps(command)
    def wrapper(
        url: str | None, schema: str | None, as_json: bool, quiet: bool, echo: bool, **others: Any
    ) -> Any:
        return command(Session(url, schema, as_json, quiet, echo), **others)

    return wrapper


def _warn(message: str) -> None:
    click.echo(f"Warning: {message}", err=True)


def _echo(sql: str, seconds: float) -> None:
    click.echo(f"{without_passwords(sql)};\n-- {seconds * 1000:.1f} ms\n", err=True)


def _progress(message: str) -> None:
    click.echo(f"\r\x1b[K{message}", err=True, nl=False)
