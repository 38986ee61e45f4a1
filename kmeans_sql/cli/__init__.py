"""The command line. It only parses and prints."""

import atexit
import gc
import signal
import sys

import click

from kmeans_sql.cli import answers, fitting, history, models, nightly, procedures  # noqa: F401 (they add commands)
from kmeans_sql.cli.session import cli
from kmeans_sql.errors import InputError, KMeansError


def main() -> None:
    """Set the process up for one command, and run it."""
    # A scheduler's SIGTERM then cancels the statement on the server, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The process is short and makes few cycles, and collecting them costs a tenth of a small run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    run_command()


def run_command(arguments: list[str] | None = None) -> None:
    """Run a command line, by default that of the process, and exit with the code of any error."""
    try:
        cli(arguments, prog_name="kmeans-sql")
    except KMeansError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)
    except UnicodeEncodeError as error:
        odd = error.object[error.start : error.end]
        fix = "Use a UTF-8 terminal, or set PYTHONUTF8=1."
        click.echo(f"Error: Cannot write {odd!a} as {error.encoding}. {fix}", err=True)
        sys.exit(InputError.exit_code)
