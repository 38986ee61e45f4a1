"""The options that several commands have."""

from collections.abc import Callable
from typing import Any

import click

from kmeans_sql.options import OPTIONS, Group, flag

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def stacked(*options: Decorator) -> Decorator:
    """Several options as one decorator. The help lists them in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def model_options(*groups: Group, without: tuple[str, ...] = ()) -> Decorator:
    """The options of a model's definition: those of some groups, or all."""
    declared = (
        model_option(name)
        for name, option in OPTIONS.items()
        if (not groups or option.group in groups) and name not in without
    )
    return stacked(*declared)


def model_option(name: str) -> Decorator:
    """One option of a model's definition."""
    option = OPTIONS[name]
    return click.option(
        flag(name), metavar=option.metavar, help=option.help, multiple=option.repeatable
    )


timeout_option = click.option(
    "--timeout", metavar="S", help="Cancel the work on the server after this many seconds."
)
force_option = click.option("--force", is_flag=True, help="Skip the gates this once.")
keep_scaling_option = click.option(
    "--keep-scaling", is_flag=True, help="Refresh with the stored scaling, not today's."
)
as_of_option = click.option(
    "--as-of", metavar="DATE", help="The business date of this result. Default: today, in UTC."
)
overwrite_option = click.option(
    "--replace", is_flag=True, help="Overwrite a table that the model did not write."
)
export_option = click.option(
    "--export", metavar="FILE", help="Save the rows and their clusters as .csv, .xlsx or .parquet."
)
rows_options = stacked(
    model_options("source", without=("cols", "key")),
    click.option(
        "--key", metavar="a,b", help="Copy only this key and the features. Default: every column."
    ),
    click.option(
        "--keep", metavar="a,b", help="Copy these besides the key and the features, and no others."
    ),
)
reference_day_option = click.option(
    "--as-of", metavar="DATE", help="For orders and a model of rfm, count recency from this day."
)
reading_options = stacked(
    click.option(
        "--sheet", metavar="NAME", help="The sheet of a workbook that has several tables."
    ),
    click.option(
        "--encoding", metavar="NAME", help="Of a CSV file, such as cp1252. Default: UTF-8."
    ),
    click.option(
        "--decimal", metavar=".|,", help="The decimal mark, where the file does not show it."
    ),
    click.option(
        "--skip-rows",
        metavar="N",
        help="The number of lines above the header, where that is unclear.",
    ),
    click.option("--no-header", is_flag=True, help="The first row is data: column1, column2, ..."),
    click.option("--null", metavar="TEXT", help="One more spelling of a missing value, such as ?."),
    click.option(
        "--date-format",
        metavar="FORMAT",
        help="How dates are written: %d/%m/%Y, say, or excel, or unix.",
    ),
)
file_options = stacked(
    click.option(
        "--file", metavar="FILE", help="A CSV, .xlsx or Parquet file in place of a table."
    ),
    reading_options,
)
publishing_options = stacked(
    export_option,
    click.option("--plot", metavar="FILE", help="Draw the clusters as .png or .svg."),
    click.option("--replace", is_flag=True, help="Overwrite another table or model of this name."),
    click.option("--no-write", is_flag=True, help="Fit and print, and write no table."),
    force_option,
    timeout_option,
)
