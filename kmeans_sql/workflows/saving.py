"""The files that a run saves besides its tables: `--export` and `--plot`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from kmeans_sql.engines.base import Engine
from kmeans_sql.files.atomic import postponed
from kmeans_sql.parsing import File
from kmeans_sql.results.result import Result
from kmeans_sql.workflows.controls import Extra


@dataclass
class Saving:
    """Give `extras` to the run, and pass its result to `noted`."""

    extras: list[Extra] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def noted(self, result: Result) -> Result:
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
            from kmeans_sql.reports.extras import plot_extra

            files.extras.append(plot_extra(plot, place))
        if export is not None:
            from kmeans_sql.files.export import Export

            file = Export(export, engine, place)
            if table is not None:
                file.check_table(engine, table)
            files.extras.append(lambda *fitted: files.notes.extend(file.clusters(*fitted)))
        yield files
