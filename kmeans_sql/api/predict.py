"""`predict` and `sql predict`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kmeans_sql import parsing
from kmeans_sql.api.base import Commands, Names
from kmeans_sql.errors import InputError
from kmeans_sql.files.options import FileOptions
from kmeans_sql.options import flag, read_options, read_value
from kmeans_sql.parsing import File

if TYPE_CHECKING:
    from kmeans_sql.results.predictions import Prediction, Scored


class PredictCommands(Commands):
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
        from kmeans_sql.results.store import find_model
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
        controls = self._controls(schema, replace=replace)
        if values is not None:
            for name, value in {**chosen, "output": output, "export": export}.items():
                if value:
                    raise InputError(f"--values is one row, and does not go with {flag(name)}.")
        if output is not None:
            read_value("output", parsing.text, output)
        with self._within(timeout):
            store, found = find_model(self.engine, controls.schema, model)
            if values is not None:
                return predict_values(store, found, values, soft)
            request = Request.of(store, found, Rows(**read_options(chosen)), soft)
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
        from kmeans_sql.results.store import find_model
        from kmeans_sql.workflows.predict import Request, Rows, predict_sql

        chosen = {"table": table, "query": query, "where": where, "key": key, "keep": keep}
        rows = Rows(**read_options(chosen))
        return predict_sql(
            Request.of(*find_model(self.engine, schema or self.schema, model), rows, soft)
        )
