"""Spark: a new schema for each test, at KMEANS_SQL_TEST_SPARK_URL or a local Connect server."""

import os
import re
from contextlib import contextmanager, nullcontext

from tests.spark.servers import connect_server
from tests.support.sandbox import Sandbox

BY_DEFAULT = False
EXAMPLES = 3


def server():
    url = os.environ.get("KMEANS_SQL_TEST_SPARK_URL")
    return nullcontext(url) if url else connect_server()


class SparkSandbox(Sandbox):
    """Parquet has no UPDATE or DELETE, so a test's own are done by writing the table anew."""

    def sql(self, statement):
        change = re.fullmatch(
            r"(?s)(?:DELETE FROM|UPDATE) \{(\w+)\}(?: SET (.*?))?(?: WHERE (.*))?", statement
        )
        if not change:
            return super().sql(statement)
        name, changes, condition = change.groups("")
        matches, engine = f"COALESCE({condition or 'TRUE'}, FALSE)", self.db.engine
        values = dict(re.findall(r"(\w+) = (.*?)(?:, (?=\w+ = )|$)", changes))
        columns = ", ".join(
            f"CAST(IF({matches}, {values.get(c.name, c.name)}, {c.name}) AS {c.type}) AS {c.name}"
            for c in engine.table_columns(self.table(name))
        )
        kept = "TRUE" if changes else f"NOT {matches}"
        rows = f"SELECT {columns} FROM {{{name}}} WHERE {kept}"
        return engine.replace_table(self.table(name), rows.format_map(self))


@contextmanager
def sandbox(url, _):
    box = SparkSandbox("spark", url, f"test_{os.urandom(6).hex()}")
    box.sql(f"CREATE SCHEMA {box.schema}")
    try:
        yield box
    finally:
        box.sql(f"DROP SCHEMA {box.schema} CASCADE")
        box.disconnect()
