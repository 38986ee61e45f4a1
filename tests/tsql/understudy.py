"""Takes the place of the connection to SQL Server, and has DuckDB answer each statement.

What the driver sends next depends on the answers that it got. With this, every command runs to
its end where there is no server, and leaves its T-SQL in `sent`.
"""

import re

import duckdb

from kmeans_sql.errors import DatabaseError

CATALOG = """
CREATE SCHEMA dbo; CREATE SCHEMA sys; USE dbo;
CREATE TABLE sys.referenced (name TEXT);
CREATE MACRO SQUARE(x) AS x * x;
CREATE MACRO SCHEMA_NAME() AS 'dbo', (id) AS id;
CREATE MACRO SCHEMA_ID(name) AS name;
CREATE MACRO DB_NAME() AS 'memory';
CREATE MACRO OBJECT_ID(name) AS regexp_extract(name, '[[#]([^].]*)]?$', 1);
CREATE MACRO OBJECTPROPERTY(id, property) AS id IN (SELECT name FROM sys.referenced);
CREATE MACRO HAS_PERMS_BY_NAME(name, class, permission) AS 1, (name, class, permission, part, its_class) AS 1;
CREATE MACRO QUOTENAME(name) AS name;
CREATE MACRO TYPE_NAME(id) AS id;
CREATE MACRO OBJECT_NAME(id) AS id;
CREATE MACRO OBJECT_DEFINITION(id) AS (SELECT max(sql) FROM duckdb_views() WHERE view_name = id);
CREATE MACRO CHARINDEX(part, whole) AS instr(whole, part);
CREATE VIEW sys.schemas AS SELECT 'dbo' AS name;
CREATE TABLE sys.databases AS
    SELECT 'memory' AS name, 0 AS is_read_committed_snapshot_on, 0 AS snapshot_isolation_state;
CREATE TABLE sys.synonyms (schema_id TEXT, name TEXT, base_object_name TEXT);
CREATE TABLE sys.foreign_keys (parent_object_id TEXT, referenced_object_id TEXT, delete_referential_action INT);
CREATE VIEW sys.views AS
    SELECT schema_name AS schema_id, view_name AS name, view_name AS object_id
    FROM duckdb_views() WHERE schema_name = 'dbo';
CREATE VIEW sys.objects AS SELECT *, 'V' AS type FROM sys.views;
CREATE VIEW sys.sql_modules AS SELECT object_id, OBJECT_DEFINITION(object_id) AS definition FROM sys.views;
CREATE VIEW sys.columns AS
    SELECT table_name AS object_id, column_index AS column_id, column_name AS name, -1 AS max_length,
        numeric_precision AS precision, COALESCE(numeric_scale, 6) AS scale, NULL AS collation_name,
        COALESCE(MAP {types}[data_type], lower(split_part(data_type, '(', 1))) AS system_type_id, NULL AS user_type_id
    FROM duckdb_columns();
CREATE VIEW sys.index_columns AS
    SELECT table_name AS object_id, 1 AS index_id, unnest(constraint_column_indexes) + 1 AS column_id,
        generate_subscripts(constraint_column_names, 1) AS key_ordinal
    FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY';
CREATE VIEW sys.indexes AS SELECT DISTINCT object_id, index_id, 1 AS is_primary_key FROM sys.index_columns;
"""
# Patterns of T-SQL and their DuckDB forms, applied in this order with the strings hidden.
TRANSLATIONS = {
    # Nothing is locked, and nothing is rolled back.
    r"^(SET |BEGIN |COMMIT |IF @@TRANCOUNT|DECLARE @status|EXEC sp_releaseapplock).*": "SELECT 0",
    r" ORDER BY \(SELECT NULL\) OFFSET 0 ROWS FETCH NEXT \d{19} ROWS ONLY": "",
    r"\sOPTION \(RECOMPILE\)| WITH \(TABLOCKX?\)| COLLATE \w+": "",
    r"\[((?:[^]]|]])*)]": r'"\1"',
    r"SELECT \* INTO #(\w+)": r"CREATE TEMPORARY TABLE \1 AS SELECT *",
    r"SELECT TOP 0 shape\.\* INTO #(\S+)(.*)": r"CREATE TEMPORARY TABLE \1 AS SELECT shape.* \2 LIMIT 0",
    r"tempdb\.sys": "sys",
    r"SELECT TOP 0 shape\.\* INTO (\S+)(.*)": r"CREATE TABLE \1 AS SELECT shape.* \2 LIMIT 0",
    r"^(WITH.*)(CREATE .*?TABLE \S+ AS )": r"\2\1",
    r"SELECT TOP 0 (.*)": r"SELECT \1 LIMIT 0",
    r"SELECT TOP 1 (id .*? ORDER BY v, id)": r"SELECT \1 LIMIT 1",
    r"\(SELECT MIN\(v\) FROM \(VALUES (.*?)\) AS candidates \(v\)\)": r"LEAST(\1)",
    r"CAST\(SUBSTRING\(HASHBYTES\('\d+', CAST(.*?) AS BINARY\(8\)\)\), 1, 4\) AS INT\)": r"hash\1)",
    r"CAST\(CAST\((CAST\((?:(?!BINARY).)*?) AS BINARY\(8\)\) AS BIGINT\) %": r"hash(\1) %",
    r"CONVERT\((\w+\(\d+\)), ([^,]+), \d+\)": r"CAST(\2 AS \1)",
    r"FROM OPENJSON\((.*?)\) WITH \((.*)\) AS cells": lambda found: _json_rows(*found.groups()),
    r"(ALTER COLUMN \S+) (.*)": r"\1 TYPE \2",
    r"(CAST\([^()]+ AS NVARCHAR\(MAX\)\)) \+ ": r"\1 || ",
    r"DATEDIFF\(DAY,": "DATEDIFF('day',",
    r"DATEDIFF\(MILLISECOND,": "DATEDIFF('millisecond',",
    r"(?i)\bN?VARCHAR\(\w+\)": "VARCHAR",
    r"(?i)\bDATETIME2(\(\d\))?": "TIMESTAMP",
    r"(?i)\bFLOAT\b": "DOUBLE",
    r"\bBIT\b": "BOOLEAN",
    r"\bCOUNT_BIG\(": "COUNT(",
    r"\bLOG\(": "LN(",
    "#": "",
}
TYPES = {
    "DOUBLE": "float",
    "INTEGER": "int",
    "BOOLEAN": "bit",
    "VARCHAR": "nvarchar",
    "TIMESTAMP": "datetime2",
}


class Understudy:
    location = "mssql://understudy"

    def __init__(self, target):
        self.sent = []
        self.duck = duckdb.connect(config={"threads": 1})
        self.duck.execute(CATALOG.format(types=TYPES))

    def send(self, sql):
        self.sent.append(sql)
        if found := re.match(r"DECLARE @query NVARCHAR\(MAX\) = N'(.*)';", sql, re.S):
            described = self.duck.sql(_translate(found[1].replace("''", "'")))
            return ["described"], [_field(str(kind)) for kind in described.types]
        answer = self.duck.execute(_translate(sql))
        return [column[0] for column in answer.description], answer.fetchall()

    def explain(self, failure):
        return DatabaseError(str(failure))

    def close(self):
        self.duck.close()


def _translate(sql):
    strings = []
    sql = re.sub(
        r"(?:\bN)?'((?:[^']|'')*)'", lambda m: strings.append(m[1]) or f"'{len(strings) - 1}'", sql
    )
    for pattern, replacement in TRANSLATIONS.items():
        sql = re.sub(pattern, replacement, sql, flags=re.S)
    return re.sub(r"'(\d+)'", lambda m: f"'{strings[int(m[1])]}'", sql)


def _json_rows(rows, columns):
    cells = (f"cells->>{i} AS v{i + 1}" for i in range(columns.count("NVARCHAR")))
    return f"FROM (SELECT {', '.join(cells)} FROM unnest({rows}::JSON::JSON[]) AS r (cells))"


def _field(kind):
    """A row of sp_describe_first_result_set."""
    base, *sizes = re.findall(r"\w+", kind)
    precision, scale = map(int, sizes or (0, 6))
    return (
        False,
        0,
        "",
        True,
        0,
        TYPES.get(base, base.lower()),
        -1,
        precision,
        scale,
        *[None] * 30,
    )
