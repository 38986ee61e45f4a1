"""SQL Server takes rows through OPENJSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from kmeans_sql.engines.mssql import SQLServerEngine
from kmeans_sql.files.transfer.server import ZONED, ServerTransfer, write_values


@dataclass(frozen=True)
class SQLServerTransfer(ServerTransfer):
    engine: SQLServerEngine
    own_types: ClassVar[Mapping[str, str]] = {"BOOLEAN": "BIT", ZONED: "DATETIMEOFFSET(6)"}

    def as_text(self, column: str, kind: str) -> str:
        if kind in ("FLOAT", "DOUBLE"):
            # A FLOAT holds no NaN or Infinity. A fit skips them as it does NULL.
            return f"CASE WHEN isfinite({column}) THEN {column}::VARCHAR END"
        return super().as_text(column, kind)

    def download(self, select: str, path: Path) -> dict[str, str]:
        with self.engine._statement(select):
            names, rows = self.engine.connection.send(select)
        return write_values(path, names, rows)


TRANSFER = SQLServerTransfer
