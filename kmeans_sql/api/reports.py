"""`report` and `rfm`."""

import datetime
from typing import TYPE_CHECKING, Any

from kmeans_sql.api.base import Commands
from kmeans_sql.api.files import takes_file
from kmeans_sql.results.result import Result
from kmeans_sql.workflows.saving import File, Saving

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

        return report(self.engine, model, out, self._controls(schema, timeout))

    @takes_file
    def rfm(
        self,
        table: str | None = None,
        *,
        customer: str,
        date: str,
        amount: str,
        order: str | None = None,
        as_of: str | datetime.date | None = None,
        export: File | None = None,
        plot: File | None = None,
        schema: str | None = None,
        replace: bool = False,
        no_write: bool = False,
        force: bool = False,
        timeout: float | None = None,
        **options: Any,
    ) -> Result:
        """Segment the customers of an orders table by recency, frequency and monetary value.

        `options` are the others of `kmeans-sql rfm`, such as `k`, `where` and `file`.
        """
        from kmeans_sql.rfm.orders import Roles
        from kmeans_sql.workflows.rfm import rfm

        roles = Roles.parse(customer, date, amount, order, as_of)
        saving = Saving(self.engine, export, plot)
        controls = self._controls(
            schema, timeout, replace=replace, no_write=no_write, force=force, extras=saving.extras
        )
        return saving.noted(rfm(self.engine, roles, {"table": table, **options}, controls))
