"""The fixture `box` runs a test once on each engine, in an empty schema or file.

Each module in `tests/engines` supplies one engine. KMEANS_SQL_TEST_ENGINES, such as
"duckdb,postgresql", chooses among them. A test that also takes `way` runs once for the command, and
once for the compiled procedure where there is one.

`@pytest.mark.engines("duckdb")` makes a test that engine's own. Any other test that an engine
leaves out is skipped with a reason: that of `engines(a, b, reason=...)`, that of
`not_on(a, reason=...)`, or the one that `left_out(nodeid)` in the engine's module gives.
"""

import importlib
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
import sqlalchemy
from hypothesis import HealthCheck, Phase, settings

from kmeans_sql.cluster.tuning import Tuning
from tests.support.sandbox import Sandbox
from tests.tsql.understudy import Understudy

ENGINES = {
    path.stem: importlib.import_module(f"tests.engines.{path.stem}")
    for path in sorted((Path(__file__).parent / "engines").glob("*.py"))
}
CHOSEN = os.environ.get("KMEANS_SQL_TEST_ENGINES", "").split(",")
if CHOSEN == [""]:
    CHOSEN = [name for name, module in ENGINES.items() if module.BY_DEFAULT]

WAYS = {"command": tuple(ENGINES), "procedure": ("postgresql", "mssql")}
#: For the tests that need a good start, not the best.
SHORT_SEARCH = Tuning(max_fits=3, max_rounds=0, fresh_tries=2)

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
    config.addinivalue_line("markers", "engines(*names, reason): run only on these engines")
    config.addinivalue_line("markers", "not_on(*names, reason): run on every other engine")
    config.addinivalue_line("markers", "full_search: needs the search for a start that users get")
    config.addinivalue_line("markers", "slow: takes seconds, so `make test-slow` runs it")


def pytest_generate_tests(metafunc):
    if "engine_name" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("engines")
        names = only.args if only and len(only.args) == 1 else CHOSEN
        if "way" in metafunc.fixturenames:
            cases = [(n, way) for n in names for way in WAYS if n in WAYS[way]]
            metafunc.parametrize(("engine_name", "way"), cases)
        else:
            metafunc.parametrize("engine_name", names)


def pytest_collection_modifyitems(config, items):
    chosen, others = [], []
    for item in items:
        name = item.callspec.params.get("engine_name") if hasattr(item, "callspec") else None
        (others if name and name not in CHOSEN else chosen).append(item)
        if name in CHOSEN and (reason := _left_out(item, name)):
            item.add_marker(pytest.mark.skip(reason=f"not on {name}: {reason}"))
    config.hook.pytest_deselected(items=others)
    items[:] = chosen


def _left_out(item, name):
    """The reason why an engine does not run a test, if it does not."""
    only = item.get_closest_marker("engines")
    if only and name not in only.args:
        return only.kwargs["reason"]
    for mark in item.iter_markers("not_on"):
        if name in mark.args:
            return mark.kwargs["reason"]
    return getattr(ENGINES[name], "left_out", lambda nodeid: None)(item.nodeid)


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
def box(engine_name, server_of, tmp_path, request):
    with ENGINES[engine_name].sandbox(server_of(engine_name), tmp_path) as sandbox:
        if not request.node.get_closest_marker("full_search"):
            sandbox.tuning = sandbox.db.tuning = SHORT_SEARCH
        yield sandbox


@pytest.fixture
def stage(monkeypatch):
    """A sandbox whose SQL Server engine is connected to the understudy."""
    monkeypatch.setattr("kmeans_sql.backends.sqlserver.engine.Connection", Understudy)
    box = Sandbox("mssql", "mssql://understudy")
    yield box
    box.disconnect()


@pytest.fixture
def role(box):
    """Makes plain PostgreSQL roles that may use the schema, each with a connection."""
    made = []

    def make(name):
        name = f"{box.schema}_{name}"
        box.sql(
            f"CREATE ROLE {name} LOGIN PASSWORD 'pw'; GRANT USAGE, CREATE ON SCHEMA {box.schema} TO {name}"
        )
        url = sqlalchemy.make_url(box.url).set(username=name, password="pw")
        made.append(Sandbox("postgresql", url.render_as_string(hide_password=False), box.schema))
        made[-1].role = name
        return made[-1]

    yield make
    for other in made:
        other.disconnect()
        box.sql(f"DROP OWNED BY {other.role} CASCADE; DROP ROLE {other.role}")
