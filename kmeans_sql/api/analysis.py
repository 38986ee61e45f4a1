"""`choose_k` and `explain`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kmeans_sql import parsing
from kmeans_sql.api.base import Commands, Names
from kmeans_sql.api.from_file import takes_file
from kmeans_sql.errors import InputError
from kmeans_sql.options import OPTIONS, Definition, Group, flag, read_value
from kmeans_sql.parsing import File

if TYPE_CHECKING:
    from kmeans_sql.analysis.choice import Choice
    from kmeans_sql.analysis.steps import Explanation

#: The options of `run` that `choose_k` shares.
CHOOSE_K_GROUPS: tuple[Group, ...] = ("source", "features", "fit")
SHOWN_ROWS, MAX_SHOWN_ROWS = 200, 5_000


class AnalysisCommands(Commands):
    @takes_file
    def choose_k(
        self,
        table: str | None = None,
        cols: Names = (),
        k: str | int | Sequence[int] | None = None,
        *,
        method: Names | None = None,
        plot: File | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> Choice:
        """Score several values of k, such as "2-10" or range(2, 11), and recommend one.

        `options` are those of `kmeans-sql choose-k`, with underscores for hyphens.
        """
        from kmeans_sql.analysis.choice import METHODS, read_candidates, read_methods
        from kmeans_sql.reports.pictures import check_picture
        from kmeans_sql.workflows.choose_k import choose_k

        definition = Definition.parse({"table": table, "cols": cols, **options})
        for name in definition.given():
            if OPTIONS[name].group not in CHOOSE_K_GROUPS:
                raise InputError(f"choose-k takes no {flag(name)}. Give it to run instead.")
        ks = () if k in (None, "auto") else read_value("k", read_candidates, k)
        methods = read_value("method", read_methods, tuple(METHODS) if method is None else method)
        picture = None if plot is None else check_picture(plot)
        with self._within(timeout):
            return choose_k(self.engine, definition, ks, methods, picture)

    @takes_file
    def explain(
        self,
        table: str | None = None,
        cols: Names = (),
        k: int | str | None = None,
        *,
        show_rows: int | None = None,
        export: File | None = None,
        timeout: float | None = None,
        **options: Any,
    ) -> Explanation:
        """Fit as `run` does, write no table, and keep every iteration.

        `options` are those of `kmeans-sql run`, with underscores for hyphens.
        """
        from kmeans_sql.analysis.workbook import check_workbook, write_steps
        from kmeans_sql.workflows.explain import explain

        definition = Definition.parse({"table": table, "cols": cols, "k": k, **options})
        path = None if export is None else check_workbook(parsing.path(export), self.engine)
        if show_rows is None:
            show_rows = MAX_SHOWN_ROWS if path else SHOWN_ROWS
        show_rows = read_value("show_rows", parsing.whole(0, MAX_SHOWN_ROWS), show_rows)
        with self._within(timeout):
            found = explain(self.engine, definition, show_rows)
        if path:
            write_steps(path, found.steps)
        return found
