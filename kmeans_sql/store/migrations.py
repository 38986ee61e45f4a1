"""The formats of the bookkeeping tables, and bringing a schema to the current one."""

from collections.abc import Sequence

from kmeans_sql.backends.bookkeeping import Change, CreateTable, Field, InsertRow
from kmeans_sql.backends.catalog import Schema
from kmeans_sql.backends.engine import Engine
from kmeans_sql.errors import BusyError, InputError

_MODEL = Field("model", "name", required=True)
_RUN = Field("run_id", "name", required=True)
_CLUSTER = Field("cluster_id", "INTEGER", required=True)

_BOOKKEEPING = [
    CreateTable("format", ["version"], [Field("version", "INTEGER", required=True)]),
    CreateTable(
        "models",
        ["model"],
        [
            _MODEL,
            Field("definition", "text"),
            Field("features", "text"),
            Field("layout", "text"),
            Field("revision", "name"),
            Field("in_use", "INTEGER"),
            Field("fitted_rows", "BIGINT"),
            Field("fitted_at", "time"),
        ],
    ),
    CreateTable(
        "clusters",
        ["model", "cluster_id"],
        [
            _MODEL,
            _CLUSTER,
            Field("tie_order", "INTEGER", required=True),
            Field("label", "text", required=True),
        ],
    ),
    CreateTable(
        "centers",
        ["model", "cluster_id", "dimension"],
        [
            _MODEL,
            _CLUSTER,
            Field("dimension", "INTEGER", required=True),
            Field("coordinate", "float", required=True),
        ],
    ),
    CreateTable(
        "tables",
        ["table_schema", "table_name"],
        [
            Field("table_schema", "name", required=True),
            Field("table_name", "name", required=True),
            _MODEL,
            Field("table_role", "name", required=True),
            Field("column_names", "text", required=True),
        ],
    ),
    CreateTable(
        "runs",
        ["run_id"],
        [
            _RUN,
            _MODEL,
            Field("command", "name", required=True),
            Field("status", "name", required=True),
            Field("started_at", "time", required=True),
            Field("finished_at", "time"),
            Field("fitted_rows", "BIGINT"),
            Field("skipped_rows", "BIGINT"),
            Field("iterations", "INTEGER"),
            Field("converged", "INTEGER"),
            Field("sse", "float"),
            Field("moved_rows", "BIGINT"),
            Field("new_rows", "BIGINT"),
            Field("gone_rows", "BIGINT"),
            Field("message", "text"),
        ],
    ),
    CreateTable(
        "run_clusters",
        ["run_id", "cluster_id"],
        [
            _RUN,
            _CLUSTER,
            _MODEL,
            Field("row_count", "BIGINT", required=True),
            Field("sse", "float", required=True),
            Field("drift", "float"),
        ],
    ),
]

#: Each migration's name and changes. Applying the nth gives format n. A released one never changes.
MIGRATIONS: list[tuple[str, Sequence[Change]]] = [("0001_bookkeeping", _BOOKKEEPING)]


def changes_to(version: int) -> list[Change]:
    """The changes that lead to a format from the one before, with the record of that."""
    _, changes = MIGRATIONS[version - 1]
    return [*changes, InsertRow("format", {"version": version})]


def stored_format(engine: Engine, schema: Schema) -> int:
    """The schema's format, or 0 if it has no bookkeeping. A newer one is refused."""
    version = engine.bookkeeping(schema).version()
    if version > len(MIGRATIONS):
        raise InputError(
            f"The models in {engine.location} are in format {version}, and this kmeans-sql reads "
            f"up to format {len(MIGRATIONS)}. Upgrade kmeans-sql."
        )
    return version


def migrate(engine: Engine, schema: Schema) -> None:
    """Apply the migrations that the schema lacks, in a transaction of their own."""
    if stored_format(engine, schema) == len(MIGRATIONS):
        return
    with engine.transaction():
        if not engine.lock(schema, "format", wait=True):
            raise BusyError("Another run is creating the bookkeeping tables. Try again later.")
        for version in range(stored_format(engine, schema) + 1, len(MIGRATIONS) + 1):
            for change in changes_to(version):
                engine.bookkeeping(schema).apply(change)
