"""`refresh` and `job`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kmeans_sql.api.base import Commands, read_timeout
from kmeans_sql.options import read_options
from kmeans_sql.parsing import File

if TYPE_CHECKING:
    from kmeans_sql.results.refreshed import Refreshed
    from kmeans_sql.workflows.job import Step


class NightlyCommands(Commands):
    def refresh(
        self,
        model: str,
        *,
        rescale: bool = False,
        keep_scaling: bool = False,
        max_shrink: float | None = None,
        max_drift: float | str | None = None,
        max_moved: float | None = None,
        min_rows: int | None = None,
        min_cluster_size: int | None = None,
        force: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> "Refreshed":
        """Refit a stored model on today's rows, from its stored centres. Gates are stored."""
        from kmeans_sql.workflows.refresh import refresh, renewal

        gates = read_options(
            {
                "max_shrink": max_shrink,
                "max_drift": max_drift,
                "max_moved": max_moved,
                "min_rows": min_rows,
                "min_cluster_size": min_cluster_size,
            }
        )
        controls = self._controls(schema, force=force, replace=replace)
        with self._within(timeout):
            return refresh(self.engine, model, controls, renewal(rescale, keep_scaling), gates)

    def job(
        self,
        file: File,
        *,
        rescale: bool = False,
        keep_scaling: bool = False,
        force: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        each: "Callable[[Step], None]" = lambda step: None,
    ) -> "list[Step]":
        """Fit or refresh each model of a TOML file, on this connection whatever the file's url.

        A model's failure is not raised: it is the `error` of its step. `each` sees every step
        as it ends.
        """
        from kmeans_sql.workflows.job import job
        from kmeans_sql.workflows.job_file import JobFile

        given = {
            "rescale": rescale,
            "keep_scaling": keep_scaling,
            "force": force,
            "replace": replace,
            "schema": schema,
            "timeout": read_timeout(timeout),
        }
        overrides = {name: value for name, value in given.items() if value}
        steps = []
        for step in job(self.engine, JobFile.read(file), self.schema, overrides):
            each(step)
            steps.append(step)
        return steps
