"""The options that commands share, and the connection and output that they describe."""

import functools
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import click

from kmeans_sql.api import Database, connect
from kmeans_sql.options import OPTIONS, Group, flag

Command = Callable[..., Any]

timeout_option = click.option(
    "--timeout", metavar="S", help="Cancel the work on the server after this many seconds."
)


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

    def show(self, data: Any, text: Callable[[], str]) -> None:
        """Print `data` as JSON if that was asked for, else the text."""
        click.echo(json.dumps(data, default=str) if self.as_json else text())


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


def model_options(*groups: Group, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Add the options of a model's definition: those of some groups, or all."""

    def decorate(command: Command) -> Command:
        for name, option in reversed(OPTIONS.items()):
            if (not groups or option.group in groups) and name not in without:
                declare = click.option(
                    flag(name), metavar=option.metavar, help=option.help, multiple=option.repeatable
                )
                command = declare(command)
        return command

    return decorate


def _echo(sql: str, seconds: float) -> None:
    click.echo(f"{sql};\n-- {seconds * 1000:.1f} ms\n", err=True)


def _progress(message: str) -> None:
    click.echo(f"\r\x1b[K{message}", err=True, nl=False)
