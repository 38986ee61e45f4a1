"""`report` and `rfm`."""

import datetime
from os import PathLike
from typing import TYPE_CHECKING, Any

from kmeans_sql.api.base import Commands
from kmeans_sql.results.result import Result

if TYPE_CHECKING:
    from kmeans_sql.workflows.report import Report


class ReportCommands(Commands):
    def report(
        self,
        model: str,
        out: str | PathLike[str],
        *,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> "Report":
        """Describe a stored model in one HTML file, for a reader who knows no statistics."""
        from kmeans_sql.workflows.report import report

        return report(self.engine, model, out, self._controls(schema, timeout))

    def rfm(
        self,
        table: str | None = None,
        *,
        customer: str,
        date: str,
        amount: str,
        order: str | None = None,
        as_of: str | datetime.date | None = None,
        plot: str | PathLike[str] | None = None,
        schema: str | None = None,
        replace: bool = False,
        no_write: bool = False,
        force: bool = False,
        timeout: float | None = None,
        **options: Any,
    ) -> Result:
        """Segment the customers of an orders table by recency, frequency and monetary value.

        `options` are the others of `kmeans-sql rfm`, such as `k`, `where` and `model`.
        """
        from kmeans_sql.reports.extras import plot_extra
        from kmeans_sql.rfm.orders import Roles
        from kmeans_sql.workflows.rfm import rfm

        roles = Roles.parse(customer, date, amount, order, as_of)
        extras = [] if plot is None else [plot_extra(plot)]
        controls = self._controls(
            schema, timeout, replace=replace, no_write=no_write, force=force, extras=extras
        )
        return rfm(self.engine, roles, {"table": table, **options}, controls)
