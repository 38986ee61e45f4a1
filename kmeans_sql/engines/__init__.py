"""Engines, and the choice of one. Each driver is imported only when it is used."""

import os
import re
from typing import Any

from kmeans_sql.engines.base import Engine
from kmeans_sql.errors import InputError

DEFAULT_FILE = "kmeans.duckdb"


def open_engine(target: Any = None, create: bool = False, read_only: bool = False) -> Engine:
    """Connect to a URL or a DuckDB file, or borrow a connection, an Engine or a SparkSession."""
    if target is None:
        target = os.environ.get("KMEANS_SQL_URL") or DEFAULT_FILE
    if isinstance(target, os.PathLike):
        target = os.fspath(target)
    scheme = _scheme(target)
    if scheme == "duckdb":
        from kmeans_sql.engines.duckdb import DuckDBEngine

        if isinstance(target, str) or hasattr(target, "url"):
            path = re.sub(r"^duckdb(\+\w+)?:///?", "", str(getattr(target, "url", target)))
            return DuckDBEngine.open(path or ":memory:", create, read_only)
        return DuckDBEngine(target)
    if scheme in ("postgresql", "postgres"):
        from kmeans_sql.engines.postgresql.engine import PostgreSQLEngine

        return PostgreSQLEngine(target)
    if scheme == "mssql":
        from kmeans_sql.engines.mssql.engine import SQLServerEngine

        return SQLServerEngine(target)
    if scheme in ("spark", "sc", "pyspark"):
        from kmeans_sql.engines.spark.engine import SparkEngine

        return SparkEngine(target)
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
    package = type(target).__module__.split(".")[0].lstrip("_")
    return str(target.name) if package == "sqlalchemy" and hasattr(target, "url") else package
