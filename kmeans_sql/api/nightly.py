"""`refresh` and `job`."""

from typing import TYPE_CHECKING

from kmeans_sql.api.base import Commands
from kmeans_sql.options import read_options

if TYPE_CHECKING:
    from kmeans_sql.results.refreshed import Refreshed


class NightlyCommands(Commands):
    def refresh(
        self,
        model: str,
        *,
        rescale: bool = False,
        max_shrink: float | None = None,
        max_moved: float | None = None,
        min_rows: int | None = None,
        min_cluster_size: int | None = None,
        force: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> "Refreshed":
        """Refit a stored model on today's rows, from its stored centres. Gates are stored."""
        from kmeans_sql.workflows.refresh import refresh

        gates = read_options(
            {
                "max_shrink": max_shrink,
                "max_moved": max_moved,
                "min_rows": min_rows,
                "min_cluster_size": min_cluster_size,
            }
        )
        controls = self._controls(schema, timeout, force=force, replace=replace)
        return refresh(self.engine, model, controls, rescale, gates)
