"""`--export`: rows of any engine to a file."""

from datetime import UTC, datetime

from kmeans_sql import parsing
from kmeans_sql.backends.bulk import bulk_copy
from kmeans_sql.backends.duckdb import DUCKDB
from kmeans_sql.backends.engine import Engine
from kmeans_sql.data.source import Source
from kmeans_sql.errors import InputError
from kmeans_sql.files.atomic import Replacing, refuse_overwrite
from kmeans_sql.files.write import check_export, is_workbook, write_file
from kmeans_sql.options import Definition
from kmeans_sql.parsing import File
from kmeans_sql.publish.outcome import Outcome, centroids
from kmeans_sql.publish.scoring import output_columns
from kmeans_sql.results import Result


class Export:
    """A path that was found fit to write before any work began."""

    def __init__(self, path: File, engine: Engine, place: Replacing) -> None:
        self.path = parsing.path(path)
        self._place = place
        refuse_overwrite(self.path, engine.location, "the database")
        check_export(self.path)

    def check_table(self, engine: Engine, table: str) -> None:
        """Refuse before the fit a table that is too long for a workbook."""
        if is_workbook(self.path):
            source = Source.find(engine, table)
            if source.table and not source.table.is_view:
                check_export(self.path, engine.count(source.relation))

    def check_source(self, engine: Engine, sql: str) -> None:
        """Refuse to overwrite a file from which the rows come."""
        if self.path.exists() and bulk_copy(engine).reads_file(sql, self.path):
            raise InputError(f"The source reads {self.path}. Export to another file.")

    def check_model(self, engine: Engine, definition: Definition) -> None:
        """The same for the source of a model."""
        source = filter(None, [definition.table, definition.query, definition.where])
        self.check_source(engine, "\n".join(source))

    def rows(self, engine: Engine, select: str, **more_sheets: str) -> list[str]:
        """Save a query's rows, inside a transaction, and return notes for the user.

        `more_sheets` are DuckDB queries that read no table.
        """
        engine.progress(f"Writing {self.path}")
        with bulk_copy(engine).fetch(select) as (local, query):
            return write_file(local, self.path, {"Rows": query, **more_sheets}, self._place)

    def clusters(self, outcome: Outcome, result: Result) -> list[str]:
        """Save a fit's rows and centres. With every column kept, they are in the source's order."""
        check_export(self.path, result.rows + result.skipped_rows)
        definition = outcome.model.definition
        self.check_model(outcome.dataset.engine, definition)
        columns = outcome.columns()
        if definition.keep == ("*",):
            columns = output_columns(list(outcome.dataset.source.columns))
        centres = centroids(DUCKDB, result, datetime.now(UTC), headed=True)
        return self.rows(outcome.dataset.engine, outcome.rows(columns), Centres=centres)
