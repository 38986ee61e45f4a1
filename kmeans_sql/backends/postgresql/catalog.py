"""What PostgreSQL's catalog says about schemas, tables, columns and who may read them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kmeans_sql.backends.catalog import Column, Kind, Schema, Table
from kmeans_sql.backends.postgresql.session import PostgreSQLSession
from kmeans_sql.errors import InputError

_KINDS: dict[str, Kind] = {"N": "number", "B": "number", "S": "text", "E": "text", "D": "time"}


class PostgreSQLCatalog(PostgreSQLSession):
    """The part of `PostgreSQLEngine` that only looks."""

    def schemas(self) -> list[Schema]:
        rows = self.read(
            "SELECT nspname, array_position(current_schemas(true), nspname) AS place\n"
            "FROM pg_catalog.pg_namespace WHERE nspname <> 'pg_catalog' ORDER BY place, nspname"
        )
        return [Schema((name,), (name,), place is not None) for name, place in rows]

    def default_schema(self) -> Schema:
        name = self.value("SELECT current_schema()")
        if name is None:
            raise InputError("The search path names no schema that exists. Give --schema.")
        return Schema((name,), (name,), searched=True)

    def tables(self, schema: Schema) -> list[Table]:
        # A foreign table is outside the snapshot.
        rows = self.read(
            "SELECT relname, relkind NOT IN ('r', 'p'), relkind = 'p', relhassubclass\n"
            "FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace\n"
            f"WHERE nspname = {self.dialect.text(schema.path[0])}"
            " AND relkind IN ('r', 'p', 'v', 'm', 'f')"
        )
        return [Table(schema, *row) for row in rows]

    def columns(self, select: str) -> list[Column]:
        with self._lock_limit():
            return self._describe(f"SELECT * FROM (\n{select}\n) AS described LIMIT 0")

    def _describe(self, sql: str) -> list[Column]:
        with self.statement(sql):
            # Binary results need the extended protocol, which refuses a second statement.
            encoded = sql.encode(self.connection.info.encoding)
            result = self.connection.execute(encoded, prepare=False, binary=True).pgresult
        assert result is not None
        fields = range(result.nfields)
        types = ", ".join(f"({i}, {result.ftype(i)}::oid, {result.fmod(i)})" for i in fields)
        described = self.read(
            "SELECT format_type(oid, modifier),\n"
            "    CASE typname WHEN 'uuid' THEN 'S' ELSE typcategory END\n"
            f"FROM (VALUES {types}) AS fields (place, type_id, modifier)\n"
            "JOIN pg_catalog.pg_type ON oid = type_id ORDER BY place"
        )
        found = [(result.fname(i) or b"").decode(self.connection.info.encoding) for i in fields]
        return [
            Column(name, sql_type, _KINDS.get(category, "other"))
            for name, (sql_type, category) in zip(found, described, strict=True)
        ]

    def primary_key(self, table: Table) -> tuple[str, ...]:
        rows = self.read(
            "SELECT attname FROM pg_catalog.pg_constraint\n"
            "JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)\n"
            f"WHERE conrelid = {self._oid(table)} AND contype = 'p'\n"
            "ORDER BY array_position(conkey, attnum)"
        )
        return tuple(name for (name,) in rows)

    def reads(self, select: str, table: Table) -> bool:
        (plan,) = self.value(f"EXPLAIN (FORMAT JSON, VERBOSE) {select}")
        # A plan shows a partition for its parent, and leaves out those that a filter rules out.
        family = self.read(self.dialect.render("family", table=self._oid(table)))
        return not set(family).isdisjoint(_scanned(plan["Plan"]))

    def is_unique(self, relation: str, columns: Sequence[Column]) -> bool:
        # Sorting text is slow, and values whose hashes all differ do too.
        if len(columns) == 1 and columns[0].kind == "text":
            hashed = f"hashtextextended(CAST({self.dialect.quote(columns[0].name)} AS TEXT), 0)"
            if self._all_differ(relation, [hashed]):
                return True
        if len(columns) == 1 and columns[0].type in ("integer", "bigint"):
            # Bitmaps are quicker than a sort where the values lie close, as serial numbers do.
            shape = {"relation": relation, "name": self.dialect.quote(columns[0].name)}
            if (
                repeated := self.value(self.dialect.render("repeated_serials", **shape))
            ) is not None:
                return not repeated
        return super().is_unique(relation, columns)

    def readable_columns(self, table: Table) -> list[str] | None:
        oid = self._oid(table)
        rows = self.read(
            f"SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = {oid} AND attnum > 0\n"
            f"    AND NOT attisdropped AND NOT has_table_privilege({oid}, 'SELECT')\n"
            f"    AND has_column_privilege({oid}, attnum, 'SELECT') ORDER BY attnum"
        )
        return [name for (name,) in rows] or None

    def limited_role(self, select: str) -> str:
        with self._as_view(select) as view:
            return str(self.value(self.dialect.render("limited_role", view=view)))

    @contextmanager
    def _as_view(self, select: str) -> Iterator[str]:
        """The OID of a view of the query, whose dependencies show what the query reads."""
        name = f"pg_temp.{next(self._scratch_names)}"
        self.query(f"CREATE TEMPORARY VIEW {name} AS SELECT FROM (\n{select}\n) AS source")
        yield f"'{name}'::regclass"
        self.query(f"DROP VIEW {name}")

    def is_replicated(self, table: Table) -> bool:
        return self._holds("is_replicated", table)

    def _holds(self, condition: str, table: Table) -> bool:
        """Whether one of the conditions of `conditions` holds for the table."""
        context = {"condition": condition, "table": self._oid(table)}
        return bool(self.value(self.dialect.render("holds", **context)))


def _scanned(plan: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    yield plan.get("Schema"), plan.get("Relation Name")
    for child in plan.get("Plans", ()):
        yield from _scanned(child)
