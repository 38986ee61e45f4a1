"""The compiled refresh, held against `refresh` on a twin of the same model."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from datetime import datetime

import numpy as np
import pytest

from kmeans_sql.backends.catalog import find_schema
from kmeans_sql.data.features import axes_of
from kmeans_sql.errors import InputError, KMeansError
from kmeans_sql.store.models import Store, find_model
from tests.procedures.calling import call, nameable, routine
from tests.support import reference
from tests.support.servers import wait_until

pytestmark = pytest.mark.engines("postgresql", "mssql", reason="a refresh cannot be a procedure")
RECORD = "status, command, fitted_rows, skipped_rows, iterations, converged, sse, moved_rows, new_rows, gone_rows"


def last_run(box, model="m", columns=RECORD):
    return [
        row[1:]
        for row in box.read("kmeans_runs", f"model, {columns}", "started_at")
        if row[0] == model
    ][-1]


def state(box, model):
    """All that a refresh writes, but for times and run ids."""

    def stored(table, columns):
        return [row[1:] for row in box.read(table, f"model, {columns}", "2, 3") if row[0] == model]

    (run_id,) = last_run(box, model, "run_id")
    history = f"{model}_cluster_history"
    latest = find_model(box.db.engine, box.schema, model)[1].model
    found = {
        "clusters": box.read(f"{model}_clusters"),
        "centroids": [
            [v for v in row if not isinstance(v, datetime)]
            for row in box.read(f"{model}_centroids")
        ],
        "moves": box.read(f"{model}_moves") if f"{model}_moves" in box.tables() else [],
        "history": sorted(box.read(history), key=repr) if history in box.tables() else [],
        "versions": [
            astuple(replace(v, run_id="", published_at="")) for v in box.db.versions(model)
        ],
        "segments": stored("kmeans_version_clusters", "version, cluster_id, label, row_count, sse"),
        "stored centres": latest.centers,
        "centers": stored("kmeans_centers", "cluster_id, dimension, coordinate"),
        "model": stored("kmeans_models", "fitted_rows, in_use"),
        "axes": [astuple(axis) for axis in axes_of(latest.features)],
        "sizes": [
            r[1:]
            for r in box.read(
                "kmeans_run_clusters", "run_id, cluster_id, row_count, sse, drift", "2"
            )
            if r[0] == run_id
        ],
        "run": [last_run(box, model)],
    }
    return {name: [list(row) for row in rows] for name, rows in found.items()}


def twins(box, table, cols, k, **options):
    for model in ("m", "twin"):
        box.run(table, cols, k, model=model, **options)
    box.db.install(model="m")


def close_to(value):
    return pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value


def assert_same_refresh(box, **night):
    call(box, **night)
    result = box.db.refresh("twin", **night)
    expected = state(box, "twin")
    for name, rows in state(box, "m").items():
        assert rows == [list(map(close_to, row)) for row in expected[name]], name
    return result


def published(box):
    return [box.read(table) for table in ("m_clusters", "m_centroids", "m_moves", "kmeans_models")]


def customers(box):
    random = np.random.default_rng(0)
    values = np.abs(reference.blobs(150, 2, 3, seed=1, spread=4)).round(3).tolist()
    rows = [
        (
            i,
            a,
            b,
            str(random.choice(["S", "M", "L"])),
            "d'Or" if a > 6 else str(random.choice(["x", "y"])),
            int(random.integers(4)),
        )
        for i, (a, b) in enumerate(values)
    ]
    box.create(
        "t",
        {
            "id": "INTEGER",
            "a": "FLOAT",
            "b": "FLOAT",
            "size": "TEXT",
            "kind": "TEXT",
            "n": "INTEGER",
        },
        rows,
    )


def drift(box):
    box.sql("UPDATE {t} SET a = a + 7, b = b / 2 WHERE id % 5 = 0")
    box.sql("UPDATE {t} SET b = NULL WHERE id = 7")
    box.sql("DELETE FROM {t} WHERE id < 4")
    box.sql("INSERT INTO {t} VALUES (1000, 3, 4, 'S', 'new', 2), (1001, 9, 1, 'L', 'x', 1)")


@pytest.mark.parametrize(
    "options",
    [
        {"keep": "*"},
        {"scale": "none", "weight": "n", "where": "id <> 20"},
        {
            "cols": "a,b,size,kind",
            "log": "a",
            "ordinal": "size=S,M,L",
            "categorical": "kind",
            "missing": "mean",
        },
        {"scale": "robust", "weight": "n", "missing": "mean"},
        {"cols": "a,b,kind", "categorical": "kind", "scale": "robust"},
        {"scale": "minmax", "metric": "cosine"},
        {"metric": "cosine"},
        {"metric": "manhattan", "weight": "n"},
        {"metric": "minkowski:3", "key": "id,kind"},
    ],
    ids=lambda options: "-".join(options),
)
def test_it_writes_what_refresh_writes(box, options):
    customers(box)
    twins(box, "t", k=3, **{"cols": "a,b", **options})
    assert assert_same_refresh(box).moved_rows == 0
    drift(box)
    for model in ("m", "twin"):
        box.db.label(model, 2, "d'Or")
    result = assert_same_refresh(box)
    assert result.moved_rows > 0 and result.new_rows == 2 and result.iterations >= 2
    assert ("1 in kind" in (last_run(box, columns="message")[0] or "")) == (
        "categorical" in options
    )
    # Nothing changed, so the list of moves stays.
    assert assert_same_refresh(box).moved_rows == 0
    assert box.read("m_moves")
    box.sql("UPDATE {t} SET a = a + 6 WHERE id % 7 = 0")
    box.sql("DELETE FROM {t} WHERE id = 1000")
    frozen = assert_same_refresh(box, frozen=True, as_of="2024-03-01")
    assert frozen.moved_rows > 0 and (frozen.gone_rows, frozen.iterations) == (1, 0)


def test_it_takes_turns_with_the_command(box):
    box.db.demo()
    assert [name.upper() for name in box.db.install(model="PERFIL")] == ["PERFIL_REFRESH"]
    statement = (
        f"EXEC {routine(box, 'PERFIL_REFRESH')}"
        if box.name == "mssql"
        else f"CALL {routine(box, 'perfil_refresh')}()"
    )
    before = box.read("PERFIL_CLUSTERS", "CustomerID, cluster_label")
    box.sql(statement)
    assert box.db.refresh("PERFIL").moved_rows == 0
    box.sql(statement)
    assert box.read("PERFIL_CLUSTERS", "CustomerID, cluster_label") == before
    assert [run.status for run in box.db.runs("PERFIL")] == ["succeeded"] * 4


def test_a_query_with_odd_names_and_no_key(box):
    odd = nameable(box, ["distance", 'a"b]$body$', "margin %\n(k$)", "force", "v_rows"])
    box.create("t", dict.fromkeys(odd, "FLOAT"), [[v] * 5 for v in (1, 1, 2, 9, 10)])
    query = f"SELECT * FROM {box['t']} -- it's\nWHERE force + v_rows > 0 AND 'a\nb' LIKE 'a_b'"
    for model in ("m", "twin"):
        box.db.run(query=query, cols=odd, k=2, model=model)
    box.db.install(model="m")
    box.sql("UPDATE {t} SET distance = distance + 1")
    assert assert_same_refresh(box).moved_rows is None


def test_an_empty_cluster_is_refilled_as_the_driver_does(box):
    box.points([0, 1, 10, 13, 1000, 2000])
    twins(box, "points", "a", 4, scale="none")
    box.sql("DELETE FROM {points} WHERE a > 100")
    assert sorted(c.center["a"] for c in assert_same_refresh(box, force=True).clusters) == [
        0,
        1,
        10,
        13,
    ]


@pytest.mark.parametrize(
    ("options", "change", "reason"),
    [
        ({}, "DELETE FROM {t} WHERE id < 40", "max-shrink"),
        ({"min_rows": 149}, "DELETE FROM {t} WHERE id < 4", "min-rows"),
        (
            {"min_cluster_size": 5, "scale": "none"},
            "UPDATE {t} SET a = 1000 WHERE id = 1",
            "min-cluster-size",
        ),
        ({"max_moved": 0.01}, "UPDATE {t} SET a = b, b = a WHERE id < 50", "max-moved"),
        ({"max_iter": 1}, "UPDATE {t} SET a = a + 5", "converge"),
        ({}, "INSERT INTO {t} SELECT * FROM {t}", "was unique"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_gate_raises_publishes_nothing_and_is_recorded(box, options, change, reason):
    customers(box)
    twins(box, "t", "a,b", 3, **options)
    before = published(box)
    box.sql(change)
    with pytest.raises(KMeansError, match=reason):
        call(box)
    status, message = last_run(box, columns="status, message")
    assert status == "refused" and reason in message
    assert published(box) == before
    assert_same_refresh(box, force=True)


def test_centres_that_change_places_are_refused(box):
    box.points([0, 1, 10, 11])
    twins(box, "points", "a", 2, scale="none")
    box.sql("UPDATE {points} SET a = a - 100")
    box.sql("UPDATE {points} SET a = a + 10 WHERE id = 3")
    for refresh in (lambda: call(box), lambda: box.db.refresh("twin")):
        with pytest.raises(KMeansError, match="clusters 1 and 2 have changed places"):
            refresh()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("DELETE FROM {t}", "is empty"),
        ("UPDATE {t} SET a = 1, b = 1, size = 'S'", "fewer than 3"),
        ("ALTER TABLE {t} DROP COLUMN b", r"(?i)column.*\bb\b"),
        ("ALTER TABLE {t} ALTER COLUMN b TYPE INTEGER", "b has changed its type"),
        ("ALTER TABLE {t} ALTER COLUMN n TYPE FLOAT", "n has changed its type"),
        ("UPDATE {t} SET n = -1 WHERE id = 1", "negative"),
        ("UPDATE {t} SET a = -1 WHERE id = 1", "under --log"),
        ("UPDATE {t} SET size = 'XL' WHERE id = 1", "--ordinal does not list"),
        ("UPDATE {t} SET b = NULL WHERE id = 1", "--missing error"),
        ("UPDATE {t} SET b = CAST('1e120' AS FLOAT) WHERE id = 1", "beyond"),
        ("ALTER TABLE {m_clusters} ADD mine INTEGER", "m_clusters is not as m wrote it"),
        ("INSERT INTO {kmeans_format} VALUES (99)", "another format"),
    ],
    ids=lambda value: re.sub(r"\W+", "", value)[-14:],
)
def test_an_unusable_source_leaves_the_tables_whole_even_under_force(box, change, message):
    customers(box)
    box.run(
        "t",
        "a,b,size",
        3,
        model="m",
        weight="n",
        log="a",
        ordinal="size=S,M,L",
        missing="error",
        init="first",
    )
    box.db.install(model="m")
    box.sql(change.replace(" TYPE", "") if box.name == "mssql" else change)
    before = published(box)
    with pytest.raises(KMeansError, match=message):
        call(box, force=True)
    assert published(box) == before


def test_an_installed_model_is_in_use_and_a_redefined_one_raises(box):
    box.fit([1, 2, 9, 10, 20], 2, model="m")
    box.db.install(model="m")
    with pytest.raises(InputError, match="in use"):
        box.run(k=3, model="m", scale="none")
    box.run(k=3, model="m", scale="none", replace=True)
    with pytest.raises(KMeansError, match="was redefined"):
        call(box)
    assert last_run(box)[0] == "failed"
    box.db.install(model="m")
    call(box)
    assert len(set(box.labels("m_clusters"))) == 3


def test_it_respects_the_lock_of_a_running_command(box):
    box.fit([1, 2, 9], 2, model="m")
    box.db.install(model="m")
    with box.second() as other, other.db.engine.transaction():
        Store(other.db.engine, find_schema(other.db.engine, box.schema)).claim("m")
        with pytest.raises(KMeansError, match="Another run holds the model m"):
            call(box)
    call(box)


def test_twice_inside_a_callers_transaction_which_decides(box):
    box.fit([1, 2, 9], 2, model="m")
    box.db.install(model="m")
    before = published(box)
    setting = "SELECT @@TRANCOUNT" if box.name == "mssql" else "SHOW work_mem"
    box.sql("BEGIN TRANSACTION")
    value = box.sql(setting)
    for row in ("3, 10", "4, 0"):
        box.sql(f"INSERT INTO {{points}} VALUES ({row})")
        call(box)
    assert box.labels("m_clusters") == [1, 1, 2, 2, 1]
    assert box.sql(setting) == value
    box.sql("DELETE FROM {points} WHERE id > 2")
    with pytest.raises(KMeansError, match="max-shrink"):
        call(box)
    box.sql("IF @@TRANCOUNT > 0 ROLLBACK" if box.name == "mssql" else "ROLLBACK")
    assert published(box) == before


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"center": "medoid"}, "--center medoid"),
        ({"tol": 0.1}, "--tol"),
        ({"metric": "manhattan", "categorical": "a"}, "--categorical"),
    ],
)
def test_an_option_that_cannot_be_compiled_is_named(box, options, named):
    box.fit([1, 2, 9], 2, **options)
    with pytest.raises(InputError, match=named):
        box.db.install(model="points")
    assert box.db.uninstall() == []


def test_the_printed_procedure_is_static_and_printing_changes_nothing(box):
    box.fit([1, 2, 9], 2)
    before = box.tables(), box.read("kmeans_models")
    script = box.cli("sql", "install", "--model", "points").stdout
    body = script[re.search("(?m)(REPLACE|^ALTER) PROCEDURE", script).start() :]
    assert not re.search(r"(?i)\bEXECUTE\b|\bEXEC\s*\(|sp_executesql", body)
    assert body.count(f"FROM {box['points']}") == 1
    assert (box.tables(), box.read("kmeans_models")) == before


def test_uninstall_and_drop_remove_the_procedure(box):
    box.fit([1, 2, 9], 2)
    box.db.install()
    box.db.install(model="points")
    assert box.db.uninstall(model="POINTS") == ["points_refresh"]
    assert box.db.refresh("points").rows == 3
    box.db.install(model="points")
    box.db.drop("points")
    assert [name.lower() for name in box.db.uninstall()] == ["dist", "st_kmeans"]


@pytest.mark.engines("postgresql")
def test_a_cancelled_call_is_recorded_and_publishes_nothing(box):
    box.points([1, 2, 9])
    box.db.run(
        query=f"SELECT id, a FROM {box['points']}, pg_sleep(id / 100)", cols="a", k=2, model="m"
    )
    box.db.install(model="m")
    before = published(box)
    box.sql("INSERT INTO {points} VALUES (60000, 3)")
    with box.second() as other, ThreadPoolExecutor(1) as pool:
        calling = pool.submit(call, box)
        sleeping = f"SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%{box.schema}%'"
        wait_until(lambda: other.sql(sleeping))
        assert last_run(other)[0] == "started"
        box.db.engine.cancel()
        assert "canceling statement" in str(calling.exception())
    assert last_run(box)[0] == "interrupted"
    assert published(box) == before


@pytest.mark.slow
@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("options", [{}, {"weight": "n"}, {"metric": "cosine"}])
def test_rows_that_are_pruned_and_move_far_are_refreshed_as_the_command_does(box, options):
    random = np.random.default_rng(3)
    cols = box.points(
        random.lognormal(size=(30_000, 3)), n=random.integers(3, size=30_000).tolist()
    )
    twins(box, "points", cols, 5, **options)
    for change in ("a = a * 1.1 WHERE id % 9 = 0", "b = b * 2"):
        box.sql(f"UPDATE {{points}} SET {change}")
        call(box, force=True)
        assert box.db.refresh("twin", force=True).iterations > 3
        assert box.labels("m_clusters") == box.labels("twin_clusters")
        assert last_run(box, columns="sse") == pytest.approx(last_run(box, "twin", "sse"))
