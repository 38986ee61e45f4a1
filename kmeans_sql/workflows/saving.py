"""The files that a run saves besides its tables: `--export` and `--plot`."""

from dataclasses import replace

from kmeans_sql.engines.base import Engine
from kmeans_sql.parsing import File
from kmeans_sql.results.result import Result
from kmeans_sql.workflows.controls import Extra


class Saving:
    """Checks the paths at once. Give `extras` to the run, and pass its result to `noted`.

    `table` is the source, if all of its rows will be exported.
    """

    def __init__(
        self, engine: Engine, export: File | None, plot: File | None, table: str | None = None
    ) -> None:
        self.extras: list[Extra] = []
        self._notes: list[str] = []
        if plot is not None:
            from kmeans_sql.reports.extras import plot_extra

            self.extras.append(plot_extra(plot))
        if export is not None:
            from kmeans_sql.files.export import Export

            file = Export(export, engine)
            if table is not None:
                file.check_table(engine, table)
            self.extras.append(lambda *fitted: self._notes.extend(file.clusters(*fitted)))

    def noted(self, result: Result) -> Result:
        return replace(result, warnings=(*result.warnings, *self._notes))
