"""`predict`, and looking after stored models."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kmeans_sql import parsing
from kmeans_sql.api.base import Commands, Names
from kmeans_sql.errors import InputError
from kmeans_sql.options import flag, read_options, read_value
from kmeans_sql.results.store import find_model
from kmeans_sql.workflows.saving import File

if TYPE_CHECKING:
    from kmeans_sql.results.history import Run
    from kmeans_sql.results.predictions import Prediction, Scored
    from kmeans_sql.workflows.models import StoredModel


class ModelCommands(Commands):
    def predict(
        self,
        model: str,
        values: str | Mapping[str, Any] | None = None,
        *,
        table: str | None = None,
        query: str | None = None,
        where: str | None = None,
        key: Names = (),
        keep: Names = (),
        file: File | None = None,
        output: str | None = None,
        export: File | None = None,
        soft: bool = False,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
        **reading: Any,
    ) -> "Prediction | Scored":
        """Classify one row of `values`, or a `table`, `query` or `file`.

        The rows go to the table `output` or the file `export`. `reading` are the options of
        `load` that say how to read a file.
        """
        from kmeans_sql.files.options import FileOptions
        from kmeans_sql.workflows.predict import Request, Rows, predict_file, predict_rows
        from kmeans_sql.workflows.predict_values import predict_values

        how = FileOptions.take(reading)
        if reading:
            raise InputError(f"predict has no option {flag(next(iter(reading)))}.")
        if file is None:
            how.require_file()
        if [values, table, query, file].count(None) != 3:
            raise InputError(
                "Give the rows to classify with one of --values, --table, --query or --file."
            )
        chosen = {"table": table, "query": query, "where": where, "key": key, "keep": keep}
        controls = self._controls(schema, timeout, replace=replace)
        store, found = find_model(self.engine, controls.schema, model)
        if values is not None:
            for name, value in {**chosen, "output": output, "export": export}.items():
                if value:
                    raise InputError(f"--values is one row, and does not go with {flag(name)}.")
            return predict_values(store, found, values, soft)
        if output is not None:
            read_value("output", parsing.text, output)
        request = Request(store, found, Rows(**read_options(chosen)), soft)
        if file is not None:
            return predict_file(request, file, how, output, export, controls)
        return predict_rows(self.engine, request, output, export, controls)

    def sql_predict(
        self,
        model: str,
        *,
        table: str | None = None,
        query: str | None = None,
        where: str | None = None,
        key: Names = (),
        keep: Names = (),
        soft: bool = False,
        schema: str | None = None,
    ) -> str:
        """A SELECT with today's centres in it. By default it reads the model's own source."""
        from kmeans_sql.workflows.predict import Request, Rows, predict_sql

        chosen = {"table": table, "query": query, "where": where, "key": key, "keep": keep}
        rows = Rows(**read_options(chosen))
        return predict_sql(
            Request(*find_model(self.engine, schema or self.schema, model), rows, soft)
        )

    def models(self, *, schema: str | None = None) -> "list[StoredModel]":
        """The stored models, by name."""
        from kmeans_sql.workflows.models import list_models

        return list_models(self.engine, schema or self.schema)

    def show(self, model: str, *, schema: str | None = None) -> "StoredModel":
        """A model's definition, clusters and tables."""
        from kmeans_sql.workflows.models import show

        return show(*find_model(self.engine, schema or self.schema, model))

    def runs(
        self, model: str | None = None, *, limit: int | None = None, schema: str | None = None
    ) -> "list[Run]":
        """The runs of a model, or of all, the latest first."""
        from kmeans_sql.workflows.models import runs

        count = None if limit is None else read_value("limit", parsing.whole(1), limit)
        return runs(self.engine, schema or self.schema, model)[:count]

    def label(
        self, model: str, cluster: int | str, label: str, *, schema: str | None = None
    ) -> "StoredModel":
        """Rename a cluster, given by number or by label, in the model and in its tables."""
        from kmeans_sql.workflows import models

        text = read_value("label", parsing.text, label)
        return models.label(self.engine, schema or self.schema, model, str(cluster), text)

    def drop(self, model: str, *, yes: bool = True, schema: str | None = None) -> list[str]:
        """Remove a model and the tables that it wrote, and name them. `yes=False` only names."""
        from kmeans_sql.workflows.models import drop

        return drop(self.engine, schema or self.schema, model, yes)
