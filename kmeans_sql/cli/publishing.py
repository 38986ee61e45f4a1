"""What the commands that fit and publish a model share: their options, and running them."""

from collections.abc import Callable
from typing import Any

import click

from kmeans_sql.cli.files import connect_unless_file, export_option, saved_files
from kmeans_sql.cli.printing import show_result
from kmeans_sql.cli.session import Command, Session, timeout_option
from kmeans_sql.results.result import Result

force_option = click.option("--force", is_flag=True, help="Skip the gates this once.")
_OPTIONS = (
    export_option,
    click.option("--plot", metavar="FILE", help="Draw the clusters as .png or .svg."),
    click.option("--replace", is_flag=True, help="Overwrite another table or model of this name."),
    click.option("--no-write", is_flag=True, help="Fit and print, and write no table."),
    force_option,
    timeout_option,
)


def publishing_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def fit_and_show(session: Session, method: Callable[..., Result], options: dict[str, Any]) -> None:
    """Call a method of `Database`, and print its result."""
    with connect_unless_file(session, options, read_only=options["no_write"]) as db:
        result = method(db, **options)
    show_result(session, result, saved_files(options))
