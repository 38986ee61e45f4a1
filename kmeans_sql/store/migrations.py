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

_VERSION = Field("version", "INTEGER", required=True)
_GROUP = Field("group_id", "INTEGER", required=True)

# Only new tables, so that users' views of the earlier ones stand and any writer may upgrade.
_VERSIONS = [
    CreateTable(
        "versions",
        ["model", "version"],
        [
            _MODEL,
            _VERSION,
            Field("run_id", "name"),
            Field("command", "name", required=True),
            Field("as_of", "DATE", required=True),
            Field("as_of_given", "INTEGER", required=True),
            Field("published_at", "time", required=True),
            Field("fitted_rows", "BIGINT", required=True),
            Field("skipped_rows", "BIGINT", required=True),
            Field("fitted_in", "INTEGER", required=True),
            Field("numbered_in", "INTEGER", required=True),
            Field("history_from", "INTEGER", required=True),
            Field("restores", "INTEGER"),
            Field("unique_key", "INTEGER"),
            Field("definition", "text", required=True),
            Field("layout", "text", required=True),
        ],
    ),
    CreateTable(
        "version_clusters",
        ["model", "version", "group_id", "cluster_id"],
        [
            _MODEL,
            _VERSION,
            _GROUP,
            _CLUSTER,
            Field("label", "text", required=True),
            Field("row_count", "BIGINT", required=True),
            Field("sse", "float", required=True),
        ],
    ),
    CreateTable(
        "version_groups",
        ["model", "version", "group_id"],
        [
            _MODEL,
            _VERSION,
            _GROUP,
            Field("group_key", "text"),
            Field("features", "text", required=True),
        ],
    ),
    CreateTable(
        "version_centers",
        ["model", "version", "group_id", "cluster_id"],
        [
            _MODEL,
            _VERSION,
            _GROUP,
            _CLUSTER,
            Field("tie_order", "INTEGER", required=True),
            Field("score_offset", "float"),
            Field("coordinates", "text", required=True),
        ],
    ),
]

#: Each migration's name and changes. Applying the nth gives format n. A released one never changes.
MIGRATIONS: list[tuple[str, Sequence[Change]]] = [
    ("0001_bookkeeping", _BOOKKEEPING),
    ("0002_versions", _VERSIONS),
]


def current_format() -> int:
    """The format that this kmeans-sql writes."""
    return len(MIGRATIONS)


def changes_to(version: int) -> list[Change]:
    """The changes that lead to a format from the one before, with the record of that."""
    _, changes = MIGRATIONS[version - 1]
    return [*changes, InsertRow("format", {"version": version})]


def stored_format(engine: Engine, schema: Schema) -> int:
    """The schema's format, or 0 if it has no bookkeeping. A newer one is refused."""
    version = engine.bookkeeping(schema).version()
    if version > current_format():
        raise InputError(
            f"The models in {engine.location} are in format {version}, and this kmeans-sql reads "
            f"up to format {current_format()}. Upgrade kmeans-sql."
        )
    return version


def migrate(engine: Engine, schema: Schema) -> int:
    """Apply the migrations that the schema lacks, and return the format that it had."""
    if stored_format(engine, schema) == current_format():
        return current_format()
    with engine.transaction():
        if not engine.lock(schema, "format", wait=True):
            raise BusyError("Another run is creating the bookkeeping tables. Try again later.")
        found = stored_format(engine, schema)
        tables = engine.bookkeeping(schema)
        models = tables.table("models")
        for version in range(found + 1, current_format() + 1):
            for change in changes_to(version):
                tables.apply(change)
                if found and isinstance(change, CreateTable):
                    # Whoever could read or refresh the models still can.
                    origin = f"SELECT * FROM {engine.sql(models)}"
                    engine.protect(tables.table(change.table), origin, like=models)
    return found
