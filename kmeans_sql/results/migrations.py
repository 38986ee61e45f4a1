"""Bringing the bookkeeping tables to the current format."""

from importlib import resources

from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.catalog import Schema, Table
from kmeans_sql.engines.lookup import existing_table
from kmeans_sql.errors import BusyError, InputError
from kmeans_sql.sql.dialect import Dialect


def migrations() -> list[str]:
    """The names of the migrations. Applying the nth gives format n."""
    folder = resources.files("kmeans_sql.sql") / "templates" / "migrations"
    return sorted(item.name.removesuffix(".sql") for item in folder.iterdir())


def statements(dialect: Dialect, migration: str, prefix: str) -> list[str]:
    """A migration's statements. `prefix` is a quoted schema and a dot, or empty."""
    return dialect.render(f"migrations/{migration}", prefix=prefix).removesuffix(";").split(";\n\n")


def stored_format(engine: Engine, schema: Schema) -> int:
    """The schema's format, or 0 if it has no bookkeeping. A newer one is refused."""
    table = existing_table(engine, Table(schema, "kmeans_format"))
    if table is None:
        return 0
    version = int(engine.value(f"SELECT COALESCE(MAX(version), 0) FROM {engine.written(table)}"))
    if version > len(migrations()):
        raise InputError(
            f"The models in {engine.location} are in format {version}, and this kmeans-sql reads "
            f"up to format {len(migrations())}. Upgrade kmeans-sql."
        )
    return version


def migrate(engine: Engine, schema: Schema) -> None:
    """Apply the migrations that the schema lacks, in a transaction of their own."""
    if stored_format(engine, schema) == len(migrations()):
        return
    with engine.transaction():
        if not engine.lock(schema, "format", wait=True):
            raise BusyError("Another run is creating the bookkeeping tables. Try again later.")
        prefix = engine.dialect.quote(*schema.path) + "."
        for migration in migrations()[stored_format(engine, schema) :]:
            for statement in statements(engine.dialect, migration, prefix):
                engine.apply_migration(schema, statement)
