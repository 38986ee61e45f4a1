"""Spark takes rows inside statements, since a cluster cannot read the driver's files."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from kmeans_sql.backends.bulk import ZONED, ServerBulkCopy, write_values
from kmeans_sql.backends.spark.engine import SparkEngine


@dataclass(frozen=True)
class SparkBulkCopy(ServerBulkCopy):
    """Bulk copy through the session."""

    engine: SparkEngine
    own_types: ClassVar[Mapping[str, str]] = {"BOOLEAN": "BOOLEAN", ZONED: "TIMESTAMP_LTZ"}
    batch_size: ClassVar[int] = 4_000_000

    def download(self, select: str, path: Path) -> dict[str, str]:
        with self.engine.statement(select):
            frame = self.engine.link.session.sql(select)
            types = write_values(path, frame.columns, frame.toLocalIterator())
        # PySpark gives an instant in the driver's time zone, which is also DuckDB's default.
        return types | {name: ZONED for name, kind in frame.dtypes if kind == "timestamp"}


BULK_COPY = SparkBulkCopy
