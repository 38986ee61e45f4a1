"""`load`."""

from typing import TYPE_CHECKING

from kmeans_sql import parsing
from kmeans_sql.api.base import Commands, read_timeout
from kmeans_sql.files.options import FileOptions
from kmeans_sql.options import read_value
from kmeans_sql.parsing import File

if TYPE_CHECKING:
    from kmeans_sql.workflows.load import Loaded


class LoadCommands(Commands):
    def load(
        self,
        file: File,
        table: str | None = None,
        *,
        encoding: str | None = None,
        decimal: str | None = None,
        skip_rows: int | None = None,
        sheet: str | None = None,
        replace: bool = False,
        schema: str | None = None,
        timeout: float | None = None,
    ) -> "Loaded":
        """Read a CSV, Excel or Parquet file into a table, by default named after the file."""
        from kmeans_sql.workflows.load import load

        given = {"encoding": encoding, "decimal": decimal, "skip_rows": skip_rows, "sheet": sheet}
        name = None if table is None else read_value("table", parsing.text, table)
        controls = self._controls(schema, replace=replace)
        reading = FileOptions.take(given)
        return load(self.engine, file, name, reading, controls, read_timeout(timeout))
