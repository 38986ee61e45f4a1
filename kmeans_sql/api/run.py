"""`run`, `demo` and `rfm`: the commands that fit a new model."""

import datetime
from typing import Any

from kmeans_sql.api.base import Commands, Names
from kmeans_sql.api.from_file import takes_file
from kmeans_sql.options import Definition
from kmeans_sql.parsing import File
from kmeans_sql.results.result import Result
from kmeans_sql.workflows.saving import saving


class RunCommands(Commands):
    @takes_file
    def run(
        self,
        table: str | None = None,
        cols: Names = (),
        k: int | str | None = None,
        *,
        export: File | None = None,
        plot: File | None = None,
        schema: str | None = None,
        replace: bool = False,
        no_write: bool = False,
        force: bool = False,
        timeout: float | None = None,
        **options: Any,
    ) -> Result:
        """Cluster a table and write MODEL_CLUSTERS and MODEL_CENTROIDS.

        `options` are those of `kmeans-sql run`, with underscores for hyphens. With `file`
        in place of `table`, the rows come from that file and the database is not used.
        """
        from kmeans_sql.workflows.run import run

        definition = Definition.parse({"table": table, "cols": cols, "k": k, **options})
        whole = None if definition.where else definition.table
        with self._within(timeout), saving(self.engine, export, plot, whole) as files:
            controls = self._controls(
                schema, replace=replace, no_write=no_write, force=force, extras=files.extras
            )
            return files.noted(run(self.engine, definition, controls))

    def demo(self, *, schema: str | None = None) -> Result:
        """Load Northwind's orders, build PERFIL and cluster it into Bronze, Prata and Ouro."""
        from kmeans_sql.workflows import demo

        perfil = demo.load_demo(self.engine, schema or self.schema)
        return self.run(str(perfil), demo.COLUMNS, 3, labels=demo.LABELS, schema=schema)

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
        with self._within(timeout), saving(self.engine, export, plot) as files:
            controls = self._controls(
                schema, replace=replace, no_write=no_write, force=force, extras=files.extras
            )
            return files.noted(rfm(self.engine, roles, {"table": table, **options}, controls))
