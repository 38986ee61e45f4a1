"""`report`."""

from typing import TYPE_CHECKING

from kmeans_sql.api.base import Commands
from kmeans_sql.parsing import File

if TYPE_CHECKING:
    from kmeans_sql.workflows.report import Report


class ReportCommands(Commands):
    def report(
        self,
        model: str,
        out: File,
        *,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> "Report":
        """Describe a stored model in one HTML file, for a reader who knows no statistics."""
        from kmeans_sql.workflows.report import report

        with self._within(timeout):
            return report(self.engine, model, out, self._controls(schema))
