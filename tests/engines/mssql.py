"""SQL Server or Babelfish: a new schema for each test, at KMEANS_SQL_TEST_MSSQL_URL."""

import os
from contextlib import contextmanager, nullcontext

from tests.support.needs import need
from tests.support.sandbox import Sandbox

URL = os.environ.get("KMEANS_SQL_TEST_MSSQL_URL")
BY_DEFAULT = bool(URL)
# In the order in which they can be dropped.
KINDS = {
    "P": "PROCEDURE",
    "V": "VIEW",
    "FN": "FUNCTION",
    "IF": "FUNCTION",
    "SN": "SYNONYM",
    "U": "TABLE",
}


def server():
    return nullcontext(need(URL, "a server at KMEANS_SQL_TEST_MSSQL_URL"))


@contextmanager
def sandbox(url, _):
    box = Sandbox("mssql", url, f"test_{os.urandom(6).hex()}")
    box.sql(f"CREATE SCHEMA {box.schema}")
    try:
        yield box
    finally:
        drop_schema(box, box.schema)
        box.disconnect()


def drop_schema(box, schema):
    """T-SQL has no CASCADE. The newest objects go first, since they depend on the older."""
    engine = box.db.engine
    engine.query("IF @@TRANCOUNT > 0 ROLLBACK")
    found = engine.query(
        f"SELECT RTRIM(type), name FROM sys.objects WHERE schema_id = SCHEMA_ID('{schema}') "
        "ORDER BY create_date DESC, object_id DESC"
    )
    for kind, word in KINDS.items():
        for name in (name for its_kind, name in found if its_kind == kind):
            engine.query(f"DROP {word} {engine.dialect.quote(schema, name)}")
    engine.query(f"DROP SCHEMA {schema}")
