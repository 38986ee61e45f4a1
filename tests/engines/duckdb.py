"""DuckDB: a new file for each test."""

from contextlib import contextmanager, nullcontext

from tests.support.sandbox import Sandbox

BY_DEFAULT = True
server = nullcontext


@contextmanager
def sandbox(_, folder):
    box = Sandbox("duckdb", str(folder / "test.duckdb"))
    try:
        assert box.db
        yield box
    finally:
        box.disconnect()
