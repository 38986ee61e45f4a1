"""PostgreSQL takes and gives rows with COPY."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from duckdb import DuckDBPyConnection
from psycopg import Copy

from kmeans_sql.backends.bulk import ZONED, ServerBulkCopy
from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.duckdb.local import literal, temporary_file
from kmeans_sql.backends.postgresql.engine import PostgreSQLEngine

_CSV = "(FORMAT csv, ENCODING 'UTF8')"
_LOCAL_TYPES = {
    "smallint|integer": "INTEGER",
    "bigint": "BIGINT",
    "real": "FLOAT",
    "double precision": "DOUBLE",
    r"numeric(\(.*\))?|money": "DECIMAL",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp.* without time zone": "TIMESTAMP",
    "timestamp.* with time zone": ZONED,
}


@dataclass(frozen=True)
class PostgreSQLBulkCopy(ServerBulkCopy):
    """Bulk copy by COPY, in both directions."""

    engine: PostgreSQLEngine
    own_types: ClassVar[Mapping[str, str]] = {"BOOLEAN": "BOOLEAN", ZONED: ZONED}

    def fill(
        self,
        local: DuckDBPyConnection,
        query: str,
        cells: Sequence[str],
        table: Table,
        declared: Mapping[str, str],
    ) -> None:
        engine = self.engine
        columns = ", ".join(map(engine.dialect.quote, declared))
        statement = f"COPY {engine.sql(table)} ({columns}) FROM STDIN {_CSV}"
        with temporary_file("rows.csv") as path:
            # Unquoted, a value of \. alone on its line would end the data.
            local.execute(
                f"COPY (SELECT {', '.join(cells)} FROM ({query})) TO {literal(str(path))} "
                "(HEADER false, FORCE_QUOTE *)"
            )
            with path.open("rb") as file, self._copy(statement) as copy:
                while block := file.read(2**17):
                    copy.write(block)
        engine.query(f"ANALYZE {engine.sql(table)}")

    def download(self, select: str, path: Path) -> dict[str, str]:
        engine = self.engine
        quote = self.engine.dialect.quote
        columns = engine.columns(select)
        # As text, money has the server's currency sign and separators.
        values = ", ".join(
            f"{quote(c.name)}::numeric" if c.type == "money" else quote(c.name) for c in columns
        )
        statement = f"COPY (SELECT {values} FROM (\n{select}\n) AS exported) TO STDOUT {_CSV}"
        engine.query("SET LOCAL DateStyle = ISO")
        with path.open("wb") as file, self._copy(statement) as copy:
            file.writelines(copy)
        return {column.name: _local_type(column.type) for column in columns}

    @contextmanager
    def _copy(self, statement: str) -> Iterator[Copy]:
        connection = self.engine.connection
        encoded = statement.encode(connection.info.encoding)
        with self.engine.statement(statement), connection.cursor().copy(encoded) as copy:
            yield copy


def _local_type(sql_type: str) -> str:
    found = (kind for pattern, kind in _LOCAL_TYPES.items() if re.fullmatch(pattern, sql_type))
    return next(found, "VARCHAR")


BULK_COPY = PostgreSQLBulkCopy
