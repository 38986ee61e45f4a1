"""SQL Server takes rows through OPENJSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from kmeans_sql.backends.bulk import ZONED, ServerBulkCopy, write_values
from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.sqlserver.engine import SQLServerEngine


@dataclass(frozen=True)
class SQLServerBulkCopy(ServerBulkCopy):
    """Bulk copy by OPENJSON."""

    engine: SQLServerEngine
    own_types: ClassVar[Mapping[str, str]] = {"BOOLEAN": "BIT", ZONED: "DATETIMEOFFSET(6)"}

    def as_text(self, column: str, kind: str) -> str:
        if kind in ("FLOAT", "DOUBLE"):
            # A FLOAT holds no NaN or Infinity. A fit skips them as it does NULL.
            return f"CASE WHEN isfinite({column}) THEN {column}::VARCHAR END"
        return super().as_text(column, kind)

    def insert(self, table: Table, declared: Mapping[str, str], batch: Sequence[str]) -> None:
        # Babelfish's OPENJSON leaves escapes such as \t as they are.
        escaped = [json.loads(row) for row in batch if "\\" in row]
        engine = self.engine
        context = {"table": self.engine.sql(table), "types": declared}
        for start in range(0, len(escaped), 1000):
            rows = escaped[start : start + 1000]
            engine.write(engine.dialect.render("bulk/insert_values", rows=rows, **context))
        super().insert(table, declared, [row for row in batch if "\\" not in row])

    def download(self, select: str, path: Path) -> dict[str, str]:
        with self.engine.statement(select):
            names, rows = self.engine.connection.send(select)
        return write_values(path, names, rows)


BULK_COPY = SQLServerBulkCopy
