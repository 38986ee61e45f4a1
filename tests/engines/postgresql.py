"""PostgreSQL: a new schema for each test, at KMEANS_SQL_TEST_POSTGRESQL_URL or a local server."""

import os
from contextlib import contextmanager, nullcontext

from tests.support import servers
from tests.support.needs import need
from tests.support.sandbox import Sandbox

BY_DEFAULT = True


def server():
    if url := os.environ.get("KMEANS_SQL_TEST_POSTGRESQL_URL"):
        return nullcontext(url)
    need(servers.find_program("initdb"), "PostgreSQL's initdb, or KMEANS_SQL_TEST_POSTGRESQL_URL")
    return servers.postgresql(fsync="off")


@contextmanager
def sandbox(url, _):
    box = Sandbox("postgresql", url, f"test_{os.urandom(6).hex()}")
    box.sql(f"CREATE SCHEMA {box.schema}")
    try:
        yield box
    finally:
        box.disconnect()
        box.sql(f"DROP SCHEMA {box.schema} CASCADE")
        box.disconnect()
