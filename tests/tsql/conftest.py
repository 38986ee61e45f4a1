import pytest

from kmeans_sql.engines.mssql import engine as mssql
from tests.support.sandbox import Sandbox
from tests.tsql.understudy import Understudy


@pytest.fixture
def stage(monkeypatch):
    """A sandbox whose SQL Server engine is connected to the understudy."""
    monkeypatch.setattr(mssql, "Connection", Understudy)
    box = Sandbox("mssql", "mssql://understudy")
    yield box
    box.disconnect()
