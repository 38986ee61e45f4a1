"""How a command runs, as opposed to what its model is: its switches, and the files it saves."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING, Any

from kmeans_sql.backends.engine import Engine
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import postponed
from kmeans_sql.options import FileOptions, Orders, read_options
from kmeans_sql.parsing import File, Frame, is_frame
from kmeans_sql.results import Result

if TYPE_CHECKING:
    from kmeans_sql.publish.outcome import Outcome

#: Called with the finished result while its rows can still be read, before the commit.
Extra = Callable[["Outcome", Result], None]


@dataclass(frozen=True)
class Controls:
    """The options of one run that are no part of its model."""

    schema: str | None = None
    replace: bool = False
    no_write: bool = False
    force: bool = False
    extras: Sequence[Extra] = ()
    #: Marks the model as in use, as a job does.
    in_use: bool = False
    #: For `rfm`, what the definition's query was made from.
    orders: Orders | None = None
    #: The business date of the result, if it was given.
    as_of: date | None = None
    tuning: Tuning = field(default_factory=Tuning)


@dataclass
class Saving:
    """The files that a run saves. Give `extras` to the run, and pass its result to `noted`."""

    extras: list[Extra] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def noted(self, result: Result) -> Result:
        """The result, with the notes of saving among its warnings."""
        return replace(result, warnings=(*result.warnings, *self.notes))


@contextmanager
def saving(
    engine: Engine, export: File | None, plot: File | None, table: str | None = None
) -> Iterator[Saving]:
    """Check the paths at once. The files take their places once the block, and its run, succeed.

    `table` is the source, if all of its rows will be exported.
    """
    files = Saving()
    with postponed() as place:
        if plot is not None:
            from kmeans_sql.reports.plot import plot_extra

            files.extras.append(plot_extra(plot, place))
        if export is not None:
            from kmeans_sql.commands.export import Export

            file = Export(export, engine, place)
            if table is not None:
                file.check_table(engine, table)
            files.extras.append(lambda *fitted: files.notes.extend(file.clusters(*fitted)))
        yield files


@dataclass(frozen=True)
class Input:
    """Where a command finds its rows: in the database, or in memory for a file or a frame."""

    engine: Engine
    #: The command's options. For a file, `table` names its rows.
    options: dict[str, Any]
    is_file: bool = False
    #: What there is to say about the file.
    notes: tuple[str, ...] = ()


def table_or_file(table: str | Frame, file: File | Frame) -> tuple[Any, File | Frame | None]:
    """A frame may be given as either, and is treated as a file is."""
    return (None, table) if is_frame(table) and file is None else (table, file)


@contextmanager
def open_input(
    engine: Engine,
    file: File | Frame | None,
    options: Mapping[str, Any],
    export: File | None = None,
    orders: Orders | None = None,
) -> Iterator[Input]:
    """Read any `file` by the reading options, and take those out of `options`.

    `export` is a path that will be written, and `orders` names an amount and a date.
    """
    options = dict(options)
    reading = FileOptions.take(options)
    if file is None:
        reading.require_file()
        yield Input(engine, options)
        return
    from kmeans_sql.files.frames import open_rows

    if options.get("table") is not None or options.get("query"):
        raise InputError("Name the rows with only one of --file, --table and --query.")
    if export is not None and "cols" in options:
        options["keep"] = "*"
    numeric = _numeric(options, orders.amount if orders else None)
    dates = [orders.date] if orders else []
    with open_rows(file, reading, engine, numeric, export, dates) as opened:
        yield Input(opened.engine, options | {"table": opened.table}, True, opened.contents.notes)


def _numeric(options: Mapping[str, Any], amount: str | None) -> list[str]:
    """The columns that a fit will compute with."""
    given = read_options({n: options.get(n) for n in ("cols", "weight", "categorical", "ordinal")})
    labels = {name.lower() for name in (*given.get("categorical", ()), *given.get("ordinal", ()))}
    used = (*given.get("cols", ()), given.get("weight"), amount)
    return [name for name in used if isinstance(name, str) and name.lower() not in labels]
