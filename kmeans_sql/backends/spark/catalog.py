"""What Spark says about schemas, tables, columns and files."""

import re
from abc import abstractmethod
from collections.abc import Sequence

from kmeans_sql.backends.catalog import Column, Kind, Schema, Table, kind_of
from kmeans_sql.backends.engine import Engine, Row
from kmeans_sql.backends.spark.session import Link

_INTEGER = r"(tiny|small|big)?int"
_KINDS: dict[Kind, str] = {
    "number": rf"{_INTEGER}|float|double|decimal.*|boolean",
    "text": r"string.*|(var)?char.*",
    "time": r"date|timestamp.*",
}
_TEMPORARY = Schema((), ("session",), searched=True)


class SparkCatalog(Engine):
    """The half of `SparkEngine` that only looks. Locks, staging and the ledger need no more."""

    link: Link

    @abstractmethod
    def run_small(self, sql: str) -> list[Row]:
        """Run a statement that reads or writes only a few rows."""

    def schemas(self) -> list[Schema]:
        current = self.default_schema()
        names = [name.strip("`") for (name,) in self.query("SHOW NAMESPACES")]
        others = [Schema((current.path[0], name), (name,)) for name in names]
        return [_TEMPORARY, current, *(schema for schema in others if schema != current)]

    def default_schema(self) -> Schema:
        ((catalog, name),) = self.query("SELECT current_catalog(), current_schema()")
        return Schema((catalog, name), (name,), searched=True)

    def tables(self, schema: Schema) -> list[Table]:
        if schema == _TEMPORARY:
            return [Table(schema, row[1], True) for row in self.query("SHOW VIEWS") if row[2]]
        views = self.names(schema, "VIEWS")
        return [Table(schema, name, name in views) for name in self.names(schema)]

    def names(self, schema: Schema, kind: str = "TABLES") -> list[str]:
        """The names of the schema's tables and views, or of its VIEWS alone."""
        rows = self.query(f"SHOW {kind} IN {self.dialect.quote(*schema.path)}")
        return [name for _, name, temporary, *_ in rows if not temporary]

    def columns(self, select: str) -> list[Column]:
        # Spark runs a command as soon as it is parsed, but no command can be a subquery.
        sql = f"SELECT * FROM (\n{select}\n) AS described"
        with self.statement(sql):
            described = self.link.session.sql(sql).dtypes
        return [Column(name, sql_type, kind_of(sql_type, _KINDS)) for name, sql_type in described]

    def primary_key(self, table: Table) -> tuple[str, ...]:
        return ()

    def reads(self, select: str, table: Table) -> bool:
        return tuple(map(str.lower, (*table.schema.path, table.name))) in self._scanned(select)

    def _scanned(self, select: str) -> set[tuple[str, ...]]:
        """The qualified names in a query's plan, before the optimiser prunes any."""
        plan = self.value(f"EXPLAIN EXTENDED {select}").lower()
        found = re.findall(r"subqueryalias (\S+)\.(\S+)\.(\S+)", plan)
        return {tuple(part.strip("`") for part in path) for path in found}

    def is_unique(self, relation: str, columns: Sequence[Column]) -> bool:
        if len(columns) > 1 or not re.fullmatch(_INTEGER, columns[0].type):
            return super().is_unique(relation, columns)
        name = self.dialect.quote(columns[0].name)
        sql = self.dialect.render("unique_integers", relation=relation, name=name)
        return bool(self.value(sql))

    def files(self, table: Table) -> set[str]:
        """The files that hold a table's rows now."""
        with self.statement(f"-- List the files of {self.sql(table)}"):
            return set(self.link.session.table(self.sql(table)).inputFiles())
