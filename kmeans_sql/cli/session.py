"""A command's connection and output, as its options describe them."""

import functools
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import click

from kmeans_sql.api import Database, connect
from kmeans_sql.cli.options import Command
from kmeans_sql.passwords import without_passwords


@dataclass(frozen=True)
class Session:
    url: str | None
    schema: str | None
    as_json: bool
    quiet: bool
    echo: bool

    @contextmanager
    def connect(self, create: bool = False, read_only: bool = False) -> Iterator[Database]:
        with connect(self.url, schema=self.schema, create=create, read_only=read_only) as db:
            showing = sys.stderr.isatty() and not (self.quiet or self.echo)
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
