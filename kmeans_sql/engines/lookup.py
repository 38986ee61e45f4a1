"""Finding the schema or table that a user names."""

from kmeans_sql import names
from kmeans_sql.engines.base import Engine
from kmeans_sql.engines.catalog import Schema, Table


def find_schema(engine: Engine, name: str | None) -> Schema:
    """The named schema, or the connection's default."""
    if name is None:
        return engine.default_schema()
    schemas = _by_spelling(engine.schemas())
    return schemas[names.match(name, schemas, "schema", engine.location)]


def find_table(engine: Engine, name: str) -> Table:
    """A table or view, as `table` or `schema.table`. Double quotes protect a dot."""
    schemas = engine.schemas()
    *path, bare = names.split(name, ".")
    spellings = _by_spelling(schemas)
    named = names.find(names.dotted(path), spellings) if path else None
    if named is not None:
        places = [spellings[named]]
    else:
        places, bare = [schema for schema in schemas if schema.searched], name if path else bare
    tables = {t.name: t for schema in reversed(places) for t in engine.tables(schema)}
    return tables[names.match(bare, tables, "table", named or engine.location)]


def existing_table(engine: Engine, table: Table) -> Table | None:
    """The table or view that already holds this name."""
    tables = {found.name: found for found in engine.tables(table.schema)}
    name = table.name if engine.dialect.folds_names else names.find(table.name, tables)
    return tables.get(name or "")


def _by_spelling(schemas: list[Schema]) -> dict[str, Schema]:
    return {names.dotted(parts): s for s in reversed(schemas) for parts in (s.path, s.label)}
