"""The generated SQL: it is current, it is the driver's own, and the checkers accept it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from kmeans_sql.cluster.assign import assign, assign_with_rival
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.commands.install import install_script, steps_script, uninstall_script
from kmeans_sql.procedures.classic import patterns
from kmeans_sql.procedures.lloyd import spelled_kernel
from kmeans_sql.procedures.script import DIALECTS
from tests.procedures.clients import run_script
from tests.support import tsql
from tests.support.needs import need
from tools.generate import generated

ROOT = Path(__file__).parents[2]
WIDE_MODEL = {
    "cols": "a,b,size,kind",
    "log": "a",
    "ordinal": "size=S,M",
    "categorical": "kind",
    "weight": "n",
    "missing": "error",
    "min_rows": 1,
    "min_cluster_size": 1,
    "max_moved": 0.5,
}
COLUMNS = {
    "id": "INTEGER",
    "a": "FLOAT",
    "b": "FLOAT",
    "size": "VARCHAR(9)",
    "kind": "VARCHAR(9)",
    "n": "INTEGER",
}
ROWS = [(1, 1, 2, "S", "x", 1), (2, 2, 2, "S", "y", 1), (3, 9, 5, "M", "y", 2)]
MODELS = [
    WIDE_MODEL,
    {"cols": "id,a", "metric": "cosine", "where": "id > 0"},
    {"cols": "a,b", "metric": "manhattan"},
]


def expand(pattern, k):
    def listed(part):
        return " ".join(
            part[1].replace("?", str(i)).replace("!", str(k + 1 - i)) for i in range(1, k + 1)
        ).rstrip(",")

    return re.sub(r"\{(.*?)\}", listed, pattern)


def test_the_committed_files_are_current():
    files = [path for folder in ("sql", "migrations") for path in (ROOT / folder).rglob("*.sql")]
    files.append(ROOT / "kmeans_sql" / "keywords.py")
    found = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in files}
    assert found == generated(), "run `make generate`"


@pytest.mark.parametrize("script", ["install", "uninstall"])
def test_the_committed_scripts_are_the_printed_ones(script, tmp_path):
    command = [sys.executable, "-m", "kmeans_sql", "sql", script, "--dialect", "tsql"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert printed.stdout == (ROOT / "sql" / "tsql" / f"{script}.sql").read_text("utf-8")


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.parametrize(("k", "bound"), [(2, None), (3, "m"), (11, None)])
def test_a_pattern_expands_to_the_drivers_assignment(dialect, k, bound):
    pattern = patterns(dialect, 2, "points", "c{id}_{axis}", "listed", bound=bound).assigned
    ids = [str(i + 1) for i in range(k)]
    kernel = spelled_kernel(dialect, "c{id}_{axis}", ids, ["x1", "x2"], "listed")
    if bound:
        own = assign_with_rival(kernel, Metric(), "points", [], bound)
    else:
        own = assign(kernel, Metric(), "points", ["v1", "v2"], measure=True)
    assert expand(pattern, k).split() == own.split()


@pytest.mark.engines("duckdb", "postgresql", reason="it needs the command-line client")
def test_a_client_can_apply_the_migrations(box):
    for path in sorted((ROOT / "migrations" / box.dialect.name).glob("*.sql")):
        assert "error" not in run_script(box, path.read_text()).lower()
    tables = box.tables()
    box.fit([1, 2, 9], 2)
    assert box.tables() - tables == {"points", "points_clusters", "points_centroids"}


def dynamic_statements(script, k):
    """What ST_KMEANS builds from its string constants and runs."""
    text = dict(re.findall(r"(?s)DECLARE @(\w+) NVARCHAR\(MAX\) = N'(.*?)';\n", script))
    assigned = expand(text.pop("assign"), k)
    (rows,) = re.findall(r"(?s)SET @sql = N'(\s+SELECT.*?)';\n", script)
    (copy,) = re.findall(r"SET @sql = N'(INSERT.*);\n", script)
    statements = [
        f"CREATE {text.pop('dist')}",
        *text.values(),
        rows.replace("' + @assign + N'", "<assigned>"),
    ]
    copy = copy.replace("' + @sql + N'", "CAST([a] AS FLOAT)").replace("' + @relation", "[dbo].[t]")
    return [copy, *(sql.replace("<assigned>", assigned) for sql in statements)]


@pytest.mark.slow
def test_the_classic_tsql_passes_scriptdom():
    texts = [uninstall_script("tsql", "a b"), steps_script("tsql", 3, 4)]
    for dims, k in [(1, 1), (2, 3), (2, 500), (40, 100)]:
        script = install_script("tsql", "a b", dims)
        texts += [script, *dynamic_statements(script, k)]
    files = [
        *ROOT.glob("migrations/tsql/*.sql"),
        *(ROOT / "examples" / f"{name}.sql" for name in ("northwind_tsql", "sql_server_agent")),
    ]
    tsql.check(texts + [path.read_text() for path in files])


@pytest.mark.engines("postgresql")
def test_plpgsql_check_finds_nothing(box):
    need(
        box.sql("SELECT FROM pg_available_extensions WHERE name = 'plpgsql_check'"), "plpgsql_check"
    )
    box.create("t", COLUMNS, ROWS)
    routines = [box.db.install(dims=dims)[1] for dims in (1, 2, 3)]
    for number, options in enumerate(MODELS):
        box.run("t", k=2, model=f"m{number}", **options)
        routines += box.db.install(model=f"m{number}")
    # The extension exists only until the rollback.
    box.sql("BEGIN; CREATE EXTENSION IF NOT EXISTS plpgsql_check")
    try:
        for name in routines:
            assert (
                box.sql(
                    f"SELECT * FROM plpgsql_check_function('{box.ref(name)}', fatal_errors => false)"
                )
                == []
            ), name
    finally:
        box.sql("ROLLBACK")


def test_the_compiled_refresh_passes_scriptdom(stage):
    box = stage
    box.create("t", COLUMNS, ROWS)
    for number, options in enumerate(MODELS):
        box.run("t", k=2, model=f"m{number}", **options)
    box.db.run(query="WITH q AS (SELECT * FROM t) SELECT * FROM q", cols="a", k=2, model="q")
    tsql.check([box.db.sql_install(model=model) for model in ("m0", "m1", "m2", "q")])


def test_printed_tsql_is_ascii_and_looks_for_no_name_in_dbo(stage):
    stage.create("t", {"id": "INTEGER", "city": "TEXT"}, [(1, "São Paulo"), (2, "東京𝄞")])
    stage.run("t", "city", 2, categorical="city", labels="Ouro,Platinã", init="first")
    scripts = [stage.db.sql_install(model="t"), stage.db.sql_predict("t"), install_script("tsql")]
    assert [script.isascii() for script in scripts] == [True] * 3
    assert re.findall(r"OBJECT_ID\(N'\[?\w+]?'", scripts[-1]) == []
    tsql.check(scripts)
