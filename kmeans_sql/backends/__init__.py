"""The databases. Each has a package here, and this is the one list of them.

A backend's `__init__` holds its dialect and imports no driver. Its `engine` module, which does,
is imported only to connect.
"""

import os
import re
from importlib import import_module
from typing import Any

from kmeans_sql.backends.duckdb import DUCKDB
from kmeans_sql.backends.engine import Engine
from kmeans_sql.backends.postgresql import POSTGRESQL
from kmeans_sql.backends.spark import SPARK
from kmeans_sql.backends.sqlserver import TSQL
from kmeans_sql.errors import InputError

DEFAULT_FILE = "kmeans.duckdb"
#: Each dialect, with the URL schemes and the client packages that lead to its backend.
BACKENDS = {
    DUCKDB: ("duckdb",),
    POSTGRESQL: ("postgresql", "postgres"),
    TSQL: ("mssql",),
    SPARK: ("spark", "sc", "pyspark"),
}


def open_engine(target: Any = None, create: bool = False, read_only: bool = False) -> Engine:
    """Connect to a URL or a DuckDB file, or borrow a connection, an Engine or a SparkSession."""
    if target is None:
        target = os.environ.get("KMEANS_SQL_URL") or DEFAULT_FILE
    if isinstance(target, os.PathLike):
        target = os.fspath(target)
    scheme = _scheme(target)
    for dialect, schemes in BACKENDS.items():
        if scheme in schemes:
            kind: type[Engine] = import_module(f"{__name__}.{dialect.backend}.engine").ENGINE
            return kind.connect(target, create, read_only)
    raise InputError(
        f"Cannot connect to {scheme}. Give a DuckDB file, or a URL that starts with "
        "duckdb:///, postgresql://, mssql://, sc:// or spark:."
    )


def _scheme(target: Any) -> str:
    if isinstance(target, str):
        if found := re.match(r"(\w+)(?:\+\w+)?://|(spark):", target):
            return (found[1] or found[2]).lower()
        if re.search(r"(?i)(password|pwd)\s*=|:[^\\/]*@", target):
            return "that connection string"
        return "duckdb"
    if hasattr(target, "extract_statements"):
        return "duckdb"  # Its connection, or a wrapper of one, such as dbt's session.
    package = type(target).__module__.split(".")[0]
    return str(target.name) if package == "sqlalchemy" and hasattr(target, "url") else package
