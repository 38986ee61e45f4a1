"""DuckDB takes rows by way of Parquet, and writes files itself."""

import glob
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from duckdb import DuckDBPyConnection

from kmeans_sql import parsing
from kmeans_sql.backends.bulk import BulkCopy, Publish
from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.duckdb.engine import DuckDBEngine
from kmeans_sql.backends.duckdb.local import explained, literal, scan_parquet, temporary_file


@dataclass(frozen=True)
class DuckDBBulkCopy(BulkCopy):
    """Bulk copy from one DuckDB to another."""

    engine: DuckDBEngine

    def load(
        self,
        local: DuckDBPyConnection,
        query: str,
        types: Mapping[str, str],
        table: Table,
        publish: Publish,
    ) -> None:
        with temporary_file("rows.parquet") as path:
            local.execute(f"COPY ({query}) TO {literal(str(path))}")
            publish(table, f"SELECT * FROM {scan_parquet(path)}")

    @contextmanager
    def fetch(self, select: str) -> Iterator[tuple[DuckDBPyConnection, str]]:
        connection = self.engine.connection
        with explained(connection), self.engine.statement(f"-- Export\n{select}"):
            yield connection, select

    def reads_file(self, sql: str, path: Path) -> bool:
        # A plan does not name its files, so look in the text, and in that of the views it names.
        views = self.engine.query("SELECT view_name, sql FROM duckdb_views() WHERE NOT internal")
        while named := [view for view in views if _mentions(sql, view[0])]:
            views = [view for view in views if view not in named]
            sql = "\n".join([sql, *(definition for _, definition in named)])
        texts = {*re.split("['\"]", sql), *re.findall(r"[\w.]+", sql)}
        return any(
            path.samefile(found)
            for pattern in map(parsing.path, texts)
            if pattern.suffix and fnmatch(path.name, pattern.name)
            for found in glob.iglob(str(pattern), recursive=True)  # noqa: PTH207
        )


def _mentions(sql: str, name: str) -> bool:
    return re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", sql) is not None


BULK_COPY = DuckDBBulkCopy
