"""SQL Server or Babelfish: a new schema for each test, at KMEANS_SQL_TEST_MSSQL_URL."""

import os
import re
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, cached_property
from typing import ClassVar

import pymssql
import sqlalchemy

import kmeans_sql
from kmeans_sql.backends.postgresql import POSTGRESQL
from kmeans_sql.backends.sqlserver import TSQL
from kmeans_sql.backends.sqlserver.connection import options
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

#: Tests of what Babelfish 4.3 cannot do, which run only on SQL Server.
NOT_ON_BABELFISH = {
    "test_values_too_large_to_square_are_refused": "its overflow has no error number",
    "test_the_longest_name_of_a_model_has_a_history": "its catalog cuts names at 63 bytes",
    "test_a_rowversion_is_kept_as_bytes": "it refuses the type",
    "test_a_query_with_odd_names_and_no_key": "describing that query crashes the server",
    "test_a_model_of_a_query_with_a_common_table_expression": "it cannot describe WITH",
}


def left_out(nodeid):
    reason = NOT_ON_BABELFISH.get(re.search(r"::(\w+)", nodeid)[1])
    return reason and is_babelfish() and f"this is Babelfish, and {reason}"


@cache
def is_babelfish():
    if not URL:
        return False
    with kmeans_sql.connect(URL) as db:
        return "Babelfish" in db.engine.value("SELECT @@VERSION")


class BabelfishNames(type(TSQL)):
    """Babelfish misreads ]] in a name, so there such a name gets double quotes."""

    def quote(self, *parts):
        return ".".join((POSTGRESQL if "]" in part else TSQL).quote(part) for part in parts)


BABELFISH = BabelfishNames(**vars(TSQL))


class Recycled:
    """A connection that outlives its test. Babelfish takes seconds to warm up a new one."""

    idle: ClassVar[list] = []

    def __init__(self):
        url = sqlalchemy.make_url(URL)
        given = {**url.translate_connect_args(username="user"), **options(url)}
        self.raw = self.idle.pop() if self.idle else pymssql.connect(**given)

    def __getattr__(self, name):
        return getattr(self.raw, name)

    def close(self):
        if self.raw not in self.idle:
            with suppress(pymssql.Error):
                self.raw.cursor().execute("IF @@TRANCOUNT > 0 ROLLBACK")
                self.idle.append(self.raw)


class RecyclingSandbox(Sandbox):
    @property
    def db(self):
        if self._db is None:
            self._db = kmeans_sql.connect(self.recycler, schema=self.schema)
            self._db.tuning = self.tuning
            self._db.engine.dialect = BABELFISH if is_babelfish() else TSQL
        return self._db

    @cached_property
    def recycler(self):
        url = sqlalchemy.make_url(self.url).set(drivername="mssql+pymssql")
        return sqlalchemy.create_engine(url, creator=Recycled, poolclass=sqlalchemy.NullPool)


def server():
    return nullcontext(need(URL, "a server at KMEANS_SQL_TEST_MSSQL_URL"))


@contextmanager
def sandbox(url, _):
    box = RecyclingSandbox("mssql", url, f"test_{os.urandom(6).hex()}")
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
