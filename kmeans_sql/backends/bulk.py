"""Moving rows in bulk between the local DuckDB and an engine. To a server they travel as text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date, datetime
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from duckdb import DuckDBPyConnection

from kmeans_sql.backends.catalog import Table
from kmeans_sql.backends.duckdb.local import identifier, in_memory, scan_csv, temporary_file
from kmeans_sql.backends.engine import Engine

#: `Engine.create_table` or `Engine.replace_table`.
Publish = Callable[[Table, str], None]
ZONED = "TIMESTAMP WITH TIME ZONE"
_LONGEST_ROW = 32 * 2**20


class BulkCopy(ABC):
    """Moves many rows between a local DuckDB and an engine, inside the engine's transaction."""

    @abstractmethod
    def load(
        self,
        local: DuckDBPyConnection,
        query: str,
        types: Mapping[str, str],
        table: Table,
        publish: Publish,
    ) -> None:
        """Make `table` hold the rows of a local query with these DuckDB types."""

    @abstractmethod
    def fetch(self, select: str) -> AbstractContextManager[tuple[DuckDBPyConnection, str]]:
        """A DuckDB connection, and a query on it for the rows of the engine's `select`."""

    def reads_file(self, sql: str, path: Path) -> bool:
        """Whether SQL may read a file of this computer in place."""
        return False


class ServerBulkCopy(BulkCopy):
    """Bulk copy over a connection: rows go up as JSON, and come down as CSV."""

    engine: Engine
    #: The server's names for the DuckDB types BOOLEAN and ZONED.
    own_types: ClassVar[Mapping[str, str]]
    #: How many characters of JSON one INSERT carries.
    batch_size: ClassVar[int] = 1_000_000

    def load(
        self,
        local: DuckDBPyConnection,
        query: str,
        types: Mapping[str, str],
        table: Table,
        publish: Publish,
    ) -> None:
        declared = {name: self._declared(kind) for name, kind in types.items()}
        publish(table, self.engine.dialect.render("bulk/no_rows", types=declared))
        cells = [self.as_text(identifier(name), kind) for name, kind in types.items()]
        local.execute("SET TimeZone = 'UTC'")
        self.fill(local, query, cells, table, declared)

    def _declared(self, kind: str) -> str:
        dialect = self.engine.dialect
        for pattern, declared in (
            *self.own_types.items(),
            ("U?(TINY|SMALL)INT|INTEGER", "INTEGER"),
            ("UINTEGER|BIGINT", "BIGINT"),
            ("UBIGINT|U?HUGEINT", "DECIMAL(38, 0)"),
            ("FLOAT|DOUBLE", dialect.float_type),
            (r"DECIMAL\(\d+,\d+\)|DATE", kind),
            ("TIMESTAMP(_[A-Z]+)?", dialect.time_type),
        ):
            if re.fullmatch(pattern, kind):
                return declared
        return dialect.text_type

    def as_text(self, column: str, kind: str) -> str:
        """Local SQL for text that the server casts back to the column's value."""
        if kind == ZONED:
            return f"{column}::TIMESTAMP::VARCHAR || '+00:00'"
        return f"{column}::VARCHAR"

    def fill(
        self,
        local: DuckDBPyConnection,
        query: str,
        cells: Sequence[str],
        table: Table,
        declared: Mapping[str, str],
    ) -> None:
        """Insert batches of JSON, which a server parses far faster than a list of VALUES."""
        local.execute(f"SELECT to_json([{', '.join(cells)}])::VARCHAR FROM ({query})")
        for batch in _batches(local, self.batch_size):
            self.insert(table, declared, batch)

    def insert(self, table: Table, declared: Mapping[str, str], batch: Sequence[str]) -> None:
        """Add rows, each given as a JSON array of strings."""
        dialect = self.engine.dialect
        target = self.engine.written(table)
        rows = dialect.text(f"[{','.join(batch)}]")
        self.engine.write(
            dialect.render("bulk/insert_json", table=target, types=declared, rows=rows)
        )

    @contextmanager
    def fetch(self, select: str) -> Iterator[tuple[DuckDBPyConnection, str]]:
        with temporary_file("rows.csv") as path, in_memory() as local:
            types = self.download(select, path)
            # Left to itself, DuckDB takes the first line break for the ending, even a quoted one.
            scan = scan_csv(
                path,
                len(types),
                header=False,
                new_line=r"\n",
                allow_quoted_nulls=False,
                max_line_size=_LONGEST_ROW,
            )
            cells = f"{scan} AS cells"
            values = []
            for position, (name, kind) in enumerate(types.items()):
                cell = f"cells.c{position}"
                exact = _decimal_type(local, cells, cell) if kind == "DECIMAL" else kind
                if kind.startswith(("DATE", "TIMESTAMP")):
                    # DuckDB would take the era for a time zone, or ignore it.
                    cell = rf"regexp_replace({cell}, '^(\S+)(.*) BC$', '\1 (BC)\2')"
                values.append(f"{cell}::{exact} AS {identifier(name)}")
            yield local, f"SELECT {', '.join(values)} FROM {cells}"

    @abstractmethod
    def download(self, select: str, path: Path) -> dict[str, str]:
        """Write the rows as CSV with no header, and return each column's DuckDB type.

        An empty cell is NULL unless it is quoted. The type DECIMAL has no size yet.
        """


def _decimal_type(local: DuckDBPyConnection, cells: str, cell: str) -> str:
    """A DECIMAL that holds every value, or DOUBLE if none does."""
    ((whole, scale, finite),) = local.execute(
        f"SELECT max(strlen(ltrim(split_part({cell}, '.', 1), '-'))),"
        f" max(strlen(split_part({cell}, '.', 2))), bool_and(isfinite({cell}::DOUBLE))"
        f" FROM {cells}"
    ).fetchall()
    return f"DECIMAL(38, {scale})" if finite and whole + scale <= 38 else "DOUBLE"


def _batches(local: DuckDBPyConnection, size: int) -> Iterator[list[str]]:
    """The texts of a pending result, in lists of about `size` characters."""
    batch = []
    length = 0
    while rows := local.fetchmany(2048):
        for (text,) in rows:
            batch.append(text)
            length += len(text)
            if length >= size:
                yield batch
                batch = []
                length = 0
    if batch:
        yield batch


def write_values(
    path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]
) -> dict[str, str]:
    """Write rows as `ServerBulkCopy.download` does. The values' classes tell the types."""
    types: dict[int, str] = {}
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in rows:
            if len(types) < len(names):
                types |= {i: _type_of(value) for i, value in enumerate(row) if value is not None}
            file.write(",".join(map(_csv_cell, row)) + "\n")
    return {name: types.get(position, "VARCHAR") for position, name in enumerate(names)}


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes | bytearray):
        return f"0x{value.hex()}"
    text = format(value, "f") if isinstance(value, Decimal) else str(value)
    return '"' + text.replace('"', '""') + '"'


def _type_of(value: object) -> str:
    if isinstance(value, datetime):
        return ZONED if value.tzinfo else "TIMESTAMP"
    kinds = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", Decimal: "DECIMAL", date: "DATE"}
    return kinds.get(type(value), "VARCHAR")


def bulk_copy(engine: Engine) -> BulkCopy:
    """The engine's way to move rows in bulk, from its backend's module `bulk`."""
    module = import_module(f"kmeans_sql.backends.{engine.dialect.backend}.bulk")
    copy: BulkCopy = module.BULK_COPY(engine)
    return copy
