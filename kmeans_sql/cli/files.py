"""The options of the commands that read or write files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click

from kmeans_sql.api import Database
from kmeans_sql.cli.session import Command, Session

export_option = click.option(
    "--export", metavar="FILE", help="Save the rows and their clusters as .csv, .xlsx or .parquet."
)
_READING = (
    ("--sheet", "NAME", "The sheet of a workbook that has several tables."),
    ("--encoding", "NAME", "Of a CSV file, such as cp1252. Default: UTF-8."),
    ("--decimal", ".|,", "The decimal mark, where the file does not show it."),
    ("--skip-rows", "N", "The number of lines above the header, where that is unclear."),
)


def reading_options(command: Command) -> Command:
    for name, metavar, text in reversed(_READING):
        command = click.option(name, metavar=metavar, help=text)(command)
    return command


def file_options(command: Command) -> Command:
    """Add --file and the options for reading it."""
    declare = click.option(
        "--file", metavar="FILE", help="A CSV, .xlsx or Parquet file in place of a table."
    )
    return declare(reading_options(command))


@contextmanager
def connect_unless_file(
    session: Session, options: Mapping[str, Any], read_only: bool = False
) -> Iterator[Database]:
    """The session's database, or an empty one in memory when the rows come from --file."""
    if options["file"] is not None:
        if session.url or session.schema:
            click.echo(
                "Warning: --file uses no database. To keep results in one, load the file first.",
                err=True,
            )
        session = replace(session, url=":memory:", schema=None)
    with session.connect(read_only=read_only) as db:
        yield db


def saved_files(options: Mapping[str, Any]) -> str:
    """The line that names what --export and --plot wrote, if anything."""
    paths = [options[name] for name in ("export", "plot") if options.get(name)]
    return f"Saved:     {', '.join(paths)}" if paths else ""
