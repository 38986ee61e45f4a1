"""What SQL Server's catalog says about schemas, tables, columns and what depends on them."""

from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from kmeans_sql import names
from kmeans_sql.backends.catalog import Column, Kind, Schema, Table
from kmeans_sql.backends.engine import Engine, Row
from kmeans_sql.backends.sqlserver.text import mentions, nested
from kmeans_sql.errors import InputError

_TYPES: dict[Kind, str] = {
    "number": "bit tinyint smallint int bigint decimal numeric smallmoney money real float",
    "text": "char varchar nchar nvarchar uniqueidentifier",
    "time": "date time smalldatetime datetime datetime2 datetimeoffset",
}
_KINDS = {name: kind for kind, listed in _TYPES.items() for name in listed.split()}


class _Field(NamedTuple):
    """The start of a row of sp_describe_first_result_set."""

    is_hidden: bool
    ordinal: int
    name: str
    is_nullable: bool
    system_type_id: int
    system_type_name: str | None
    max_length: int
    precision: int
    scale: int
    collation: str | None
    user_type_id: int | None
    user_type_database: str | None
    user_type_schema: str | None
    user_type_name: str | None

    @property
    def base_type(self) -> str:
        return (self.system_type_name or self.user_type_name or "").partition("(")[0]

    @property
    def type(self) -> str:
        base = self.base_type
        if base in ("char", "varchar", "binary", "varbinary", "nchar", "nvarchar"):
            length = self.max_length // (2 if base.startswith("n") else 1)
            return f"{base}({'max' if length < 0 else length})"
        if base in ("decimal", "numeric"):
            return f"{base}({self.precision},{self.scale})"
        if base in ("time", "datetime2", "datetimeoffset"):
            return f"{base}({self.scale})"
        return base


class SQLServerCatalog(Engine):
    """The half of `SQLServerEngine` that only looks."""

    @abstractmethod
    def _column_names(self, sql: str) -> list[str]: ...

    def schemas(self) -> list[Schema]:
        rows = self.query(
            "SELECT name, CASE name WHEN SCHEMA_NAME() THEN 1 WHEN 'dbo' THEN 2 ELSE 3 END\n"
            "FROM sys.schemas ORDER BY 2, name"
        )
        return [Schema((name,), (name,), place < 3) for name, place in rows]

    def default_schema(self) -> Schema:
        name = self.value("SELECT SCHEMA_NAME()")
        if name is None:
            raise InputError("The user's default schema does not exist. Give --schema.")
        return Schema((name,), (name,), searched=True)

    def tables(self, schema: Schema) -> list[Table]:
        name = self.dialect.text(schema.path[0])
        rows = self.query(
            "SELECT TABLE_NAME, TABLE_TYPE FROM INFORMATION_SCHEMA.TABLES\n"
            f"WHERE TABLE_SCHEMA = {name} UNION ALL\n"
            f"SELECT name, 'SYNONYM' FROM sys.synonyms WHERE schema_id = SCHEMA_ID({name})"
        )
        return [Table(schema, name, kind != "BASE TABLE") for name, kind in rows]

    def columns(self, select: str) -> list[Column]:
        return [
            Column(name, field.type, _KINDS.get(field.base_type, "other"))
            for name, field in self._describe(select).items()
        ]

    def _declared(self, name: str) -> dict[Column, str]:
        """A table's columns, each with a COLLATE clause unless it has the database's collation.

        `name` is SQL. Babelfish lists no columns for a temporary table.
        """
        temporary = name.startswith("#")
        rows = self.query(
            self.dialect.render(
                "column_types",
                catalog="tempdb.sys" if temporary else "sys",
                table=f"OBJECT_ID({self.dialect.text(f'tempdb..{name}' if temporary else name)})",
            )
        )
        spelled = self._column_names(f"SELECT TOP 0 * FROM {name}") if rows else []
        return {
            Column(column, sql_type, _KINDS.get(sql_type.partition("(")[0], "other")): (
                "" if collation in (None, self._collation) else f" COLLATE {collation}"
            )
            for column, (_, _, sql_type, collation) in zip(spelled, sorted(rows), strict=True)
        }

    @cached_property
    def _collation(self) -> str | None:
        return self._describe("SELECT N'' AS usual")["usual"].collation

    def _describe(self, select: str) -> dict[str, _Field]:
        prefix, rows = nested(select)
        sql = f"{prefix}SELECT TOP 0 * FROM {rows} AS described"
        # The query's own errors are the plainer, and its names keep their case on Babelfish.
        found = self._column_names(sql)
        fields = (_Field(*row[: len(_Field._fields)]) for row in self._first_result_set(sql))
        return dict(zip(found, fields, strict=True))

    def _first_result_set(self, sql: str, browse: bool = False) -> list[Row]:
        return self.query(
            f"DECLARE @query NVARCHAR(MAX) = {self.dialect.text(sql)};\n"
            f"EXEC sp_describe_first_result_set @query, NULL, {int(browse)}"
        )

    def primary_key(self, table: Table) -> tuple[str, ...]:
        rows = self.query(self.dialect.render("primary_key", table=self._id(table)))
        spelled = self._column_names(f"SELECT TOP 0 * FROM {self.sql(table)}") if rows else []
        return tuple(names.find(name, spelled) or name for (name,) in rows)

    def readable_columns(self, table: Table) -> list[str] | None:
        may = f"HAS_PERMS_BY_NAME({self.dialect.text(self.sql(table))}, 'OBJECT', 'SELECT'"
        rows = self.query(
            f"SELECT name, {may}, QUOTENAME(name), 'COLUMN')\n"
            f"FROM sys.columns WHERE object_id = {self._id(table)}\n"
            f"    AND {may}) = 0 ORDER BY column_id"
        )
        return [name for name, allowed in rows if allowed] or None

    def reads(self, select: str, table: Table) -> bool:
        # The dependency views and query plans need rights that an analyst seldom has, so this
        # follows names through the definitions of views, functions and synonyms.
        named = mentions(select)
        seen = set[str]()
        hidden = False
        while not _is_named(table.schema.path[0], table.name, named):
            words = {word for _, word in named} - seen
            if not words:
                return hidden and self._takes_columns(select, table)
            seen |= words
            modules = self.query(self.dialect.render("modules", names=sorted(words)))
            for schema, name, definition in modules:
                if _is_named(schema, name, named):
                    hidden |= definition is None
                    named |= mentions(definition or "")
        return True

    def _takes_columns(self, select: str, table: Table) -> bool:
        """Whether a column comes straight from the table. It shows through hidden definitions."""
        prefix, rows = nested(select)
        described = self._first_result_set(f"{prefix}SELECT * FROM {rows} AS traced", browse=True)
        return any(row[24:26] == (table.schema.path[0], table.name) for row in described)

    def _view_of(self, table: Table, columns: Collection[str]) -> str | None:
        """A view of the table that names one of these. SQL Server itself would let it break."""
        wanted = {"*", *(column.lower() for column in columns)}
        # A quote in the name is doubled in the definition, so search for the longest plain part.
        part = max(table.name.lower().replace('"', "]").split("]"), key=len)
        for schema, name, definition in self.query(self.dialect.render("modules", containing=part)):
            named = mentions(definition)
            uses = any(word in wanted for _, word in named)
            if uses and _is_named(table.schema.path[0], table.name, named):
                return names.dotted((schema, name))
        return None

    def _id(self, table: Table) -> str:
        return f"OBJECT_ID({self.dialect.text(self.sql(table))})"


def _is_named(schema: str, name: str, named: Collection[tuple[str, str]]) -> bool:
    return ("", name.lower()) in named or (schema.lower(), name.lower()) in named
