"""The fixture `box` runs a test once on each engine, in an empty schema or file.

Each module in `tests/engines` supplies one engine. KMEANS_SQL_TEST_ENGINES, such as
"duckdb,postgresql", chooses among them. `@pytest.mark.engines(...)` and
`@pytest.mark.not_on(...)` limit a test. One that also takes `way` runs once for the command, and
once for the compiled procedure where there is one.
"""

import importlib
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from tests.support.sandbox import Sandbox
from tests.tsql.understudy import Understudy

ENGINES = {
    path.stem: importlib.import_module(f"tests.engines.{path.stem}")
    for path in sorted((Path(__file__).parent / "engines").glob("*.py"))
}
CHOSEN = os.environ.get("KMEANS_SQL_TEST_ENGINES", "").split(",")
if CHOSEN == [""]:
    CHOSEN = [name for name, module in ENGINES.items() if module.BY_DEFAULT]

WAYS, WITH_PROCEDURES = ("command", "procedure"), ("postgresql", "mssql")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=min(getattr(ENGINES[name], "EXAMPLES", 25) for name in CHOSEN),
    database=None,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "engines(*names): run only on these engines")
    config.addinivalue_line("markers", "not_on(*names): run on every other engine")
    config.addinivalue_line("markers", "unchosen: its engine is not under test")


def pytest_generate_tests(metafunc):
    if "engine_name" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("engines")
        never = [name for mark in metafunc.definition.iter_markers("not_on") for name in mark.args]
        names = [n for n in (only.args if only else CHOSEN) if n not in never]
        marked = pytest.mark.unchosen
        if "way" in metafunc.fixturenames:
            cases = [(n, way) for n in names for way in WAYS[: 1 + (n in WITH_PROCEDURES)]]
            chosen = [pytest.param(*c, marks=() if c[0] in CHOSEN else marked) for c in cases]
            metafunc.parametrize(("engine_name", "way"), chosen)
            return
        metafunc.parametrize(
            "engine_name",
            [n if n in CHOSEN else pytest.param(n, marks=marked) for n in names]
            or [pytest.param("none", marks=marked)],
        )


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if _is_left_out(item)])
    items[:] = [item for item in items if not _is_left_out(item)]


def _is_left_out(item):
    """An engine's module may define `excludes(nodeid)` for the tests that cannot apply to it."""
    engine = (
        ENGINES.get(item.callspec.params.get("engine_name")) if hasattr(item, "callspec") else None
    )
    excludes = getattr(engine, "excludes", lambda nodeid: False)
    return bool(item.get_closest_marker("unchosen")) or excludes(item.nodeid)


@pytest.fixture(scope="session")
def server_of():
    """Start an engine's server on first use, and give its URL."""
    started = {}
    with ExitStack() as stack:

        def get(name):
            if name not in started:
                started[name] = stack.enter_context(ENGINES[name].server())
            return started[name]

        yield get


@pytest.fixture
def box(engine_name, server_of, tmp_path):
    with ENGINES[engine_name].sandbox(server_of(engine_name), tmp_path) as sandbox:
        yield sandbox


@pytest.fixture
def stage(monkeypatch):
    """A sandbox whose SQL Server engine is connected to the understudy."""
    monkeypatch.setattr("kmeans_sql.engines.mssql.engine.Connection", Understudy)
    box = Sandbox("mssql", "mssql://understudy")
    yield box
    box.disconnect()
