"""What happens to a model that is left alone: drift, kills, lost connections and rivals."""

import json
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from kmeans_sql import BusyError, DatabaseError
from kmeans_sql.store import runs
from tests.nightly.helpers import (
    GROUPS,
    LABELS,
    day,
    listed_moves,
    published,
    reload,
    snapshot,
    statuses,
)
from tests.support.servers import wait_until

PLACES = np.array([(0.0, 0.0), (10.0, 10.0), (20.0, 20.0)])


def customers(random, night):
    """Three groups that drift far past each other's first places, with turnover and movers."""
    ids = np.arange(3 * night, 3 * night + 150)
    groups = np.where(random.random(150) < 0.03, random.integers(3, size=150), ids % 3)
    return (
        ids,
        groups,
        PLACES[groups] + night * np.array([0.8, 0.6]) + random.normal(0, 0.7, (150, 2)),
    )


@contextmanager
def start(box, *arguments):
    # A shell ignores SIGINT in background jobs. Children inherit that, unless it is handled.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(box.command(*arguments), **pipes) as process:
        signal.signal(signal.SIGINT, handler)
        try:
            yield process
        finally:
            process.kill()


def kill_after(box, statements, *options):
    """Kill a refresh that has been recorded and has then run so many statements."""
    with start(box, "refresh", "points", "--echo", *options) as process:
        for line in process.stderr:
            if "'started', CAST" in line:
                break
        for line in process.stderr:
            if (statements := statements - line.startswith("-- ")) < 0:
                break


def lose_connection(box, statements, as_of):
    with box.second() as doomed:
        (pid,), seen = doomed.sql("SELECT pg_backend_pid()")[0], []

        def sever(sql, seconds):
            seen.append(sql)
            if len(seen) == statements:
                box.sql(f"SELECT pg_terminate_backend({pid}, 10000)")

        doomed.db.engine.echo = sever
        with pytest.raises(BusyError, match="Lost the connection"):
            doomed.db.refresh("points", as_of=as_of)


def two_jobs(box, *arguments):
    with start(box, "job", *arguments) as one, start(box, "job", *arguments) as other:
        said = [process.communicate() for process in (one, other)]
    assert sorted((one.returncode, other.returncode)) in ([0, 0], [0, 3]), said


def look(box):
    """In one statement: each cluster's rows, and what the centroids table says they should be."""
    rows = box.sql(
        "SELECT c.row_count, (SELECT COUNT(*) FROM {points_clusters} AS r"
        " WHERE r.cluster_id = c.cluster_id AND r.cluster_label = c.cluster_label)"
        " FROM {points_centroids} AS c"
    )
    assert [said for said, _ in rows] == [found for _, found in rows]
    assert sum(said for said, _ in rows) == 150


@contextmanager
def reader(box):
    done = threading.Event()

    def poll():
        with box.second() as other:
            while not done.wait(0.01):
                look(other)

    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(poll)
        try:
            yield
        finally:
            done.set()
        polling.result()


def make_trouble(box, file, night, random):
    dated = ("--as-of", day(night))
    if night % 6 == 0:
        kill_after(box, random.integers(2, 70), *dated, *["--frozen"] * (night == 12))
    elif night == 15:
        two_jobs(box, file, *dated)
    elif night % 10 == 3 and box.name == "postgresql":
        lose_connection(box, random.integers(20, 70), day(night))
    # A server needs a moment to notice that its client is dead.
    wait_until(lambda: "running" not in statuses(box))
    look(box)


@pytest.mark.slow
@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
def test_a_month(box, tmp_path):
    random, file = np.random.default_rng(7), tmp_path / "job.toml"
    file.write_text(
        f'[models.points]\ntable = "{box.ref("points")}"\ncols = "a,b"\nk = 3\nlabels = {json.dumps(LABELS)}'
    )
    box.points(customers(random, 0)[2])
    assert box.db.job(file, as_of=day(0))[0].exit_code == 0
    box.db.refresh("points", as_of=day(0))
    tables = box.tables()
    snapshots = [snapshot(box)]

    # A DuckDB file is closed to other processes while a reader has it open, so they take turns.
    shared = box.name == "postgresql"
    with reader(box) if shared else nullcontext():
        for night in range(1, 31):
            ids, groups, values = customers(random, night)
            yesterday = dict(box.read("points_clusters", "id, cluster_id"))
            reload(box, values, ids)
            make_trouble(box, file, night, random)
            with nullcontext() if shared else reader(box):
                box.db.refresh("points", as_of=day(night), frozen=night % 4 == 0)
            today = dict(zip(ids.tolist(), (groups + 1).tolist(), strict=True))
            assert snapshot(box) == [(i, group, LABELS[group - 1]) for i, group in today.items()]
            moves = [(i, yesterday.get(i), today.get(i)) for i in sorted({*yesterday, *today})]
            assert listed_moves(box) == [move for move in moves if move[1] != move[2]]
            if night == 20:
                # Someone tries five segments, which stand for a day until they are rolled back.
                box.run(cols="a,b", k=5, replace=True, as_of=day(night))
            snapshots.append(snapshot(box))
            if night == 20:
                box.db.rollback("points", as_of=day(night + 1))
    assert len({cluster for _, cluster, _ in snapshots[20]}) == 5
    assert box.tables() == tables
    assert statuses(box).count("succeeded") >= 33
    assert "interrupted" in statuses(box)
    for night, taken in enumerate(snapshots):
        box.db.members("points", day(night), output="members")
        assert box.read("members") == taken, night


@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
def test_a_second_run_is_told_to_wait_and_the_first_shows_as_running(box):
    box.fit(GROUPS, 3)
    seen = []

    def intrude(message):
        if message.startswith("Writing"):
            with box.second() as other:
                seen.append(statuses(other))
                for command in (other.db.refresh, other.db.drop):
                    with pytest.raises(BusyError, match="holds the model"):
                        command("points")
                assert other.db.predict("points", "a=11").cluster_id == 2

    box.db.engine.progress = intrude
    box.db.refresh("points")
    assert seen == [["succeeded", "running"]]
    assert statuses(box) == ["succeeded", "succeeded", "failed"]


def test_a_later_run_records_that_a_dead_one_was_interrupted(box, monkeypatch):
    box.fit(GROUPS, 3)
    box.bookkeeping.update("runs", {"model": "points"}, {"status": "started"})
    assert statuses(box) == ["interrupted"]
    monkeypatch.setattr(runs, "GRACE", timedelta(0))
    box.db.refresh("points")
    assert box.read("kmeans_runs", "status") == [("interrupted",), ("succeeded",)]


def slow_model(box):
    """A model whose query has become endless."""
    box.points(GROUPS)
    box.create("work", {"n": "BIGINT"}, [[1]])
    endless = {
        "duckdb": "(SELECT sum(i) FROM (SELECT unnest(range(n)) FROM {work}), range(1000000) t(i))",
        "postgresql": "(SELECT length(pg_sleep(n - 1)::text) FROM {work})",
    }[box.name]
    query = f"SELECT id, a + 0 * {endless} AS a FROM {{points}}".format_map(box)
    box.db.run(None, "a", 3, query=query, model="points")
    box.sql("UPDATE {work} SET n = 1000000")
    return published(box)


def sleeping(box):
    return box.sql(
        "SELECT 1 FROM pg_stat_activity"
        f" WHERE wait_event = 'PgSleep' AND query LIKE '%{box.schema}%'"
    )


@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_statement(box, number):
    before = slow_model(box)
    with start(box, "refresh", "points", "--echo") as process:
        next(line for line in process.stderr if "table_role" in line)
        if box.name == "postgresql":
            wait_until(lambda: sleeping(box))
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode
    assert box.name == "duckdb" or not sleeping(box)
    assert box.read("kmeans_runs", "status") == [("interrupted",), ("succeeded",)]
    assert published(box) == before


@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
def test_a_timeout_is_recorded(box):
    before = slow_model(box)
    with pytest.raises(DatabaseError, match="--timeout"):
        box.db.refresh("points", timeout=0.3)
    assert (published(box), statuses(box)) == (before, ["succeeded", "failed"])


@pytest.mark.slow
@pytest.mark.engines("duckdb")
def test_a_duckdb_file_stays_within_three_results(box):
    box.sql(
        "CREATE TABLE points AS SELECT i AS id, i % 2 * 9 + sin(i) AS a FROM range(300000) t(i)"
    )
    box.disconnect()
    empty = Path(box.url).stat().st_size
    box.run(centers="0;9")
    box.sql("CREATE INDEX by_cluster ON points_clusters (cluster_id)")
    box.disconnect()
    one = Path(box.url).stat().st_size - empty
    for _ in range(6):
        box.db.refresh("points")
        box.disconnect()
        assert Path(box.url).stat().st_size - empty <= 3 * one


@pytest.mark.engines("postgresql")
def test_a_vacuumed_table_stays_within_three_results(box):
    def size():
        # Rows stay while any transaction in the database can see them, such as another test's.
        (now,) = box.sql("SELECT pg_current_xact_id()::text::bigint")[0]
        older = f"backend_xmin::text::bigint <= {now} OR backend_xid::text::bigint <= {now}"
        wait_until(lambda: not box.sql(f"SELECT 1 FROM pg_stat_activity WHERE {older}"))
        box.sql("VACUUM {points_clusters}")
        return box.sql("SELECT pg_total_relation_size('{points_clusters}')")[0][0]

    box.sql(
        "CREATE TABLE {points} AS SELECT id, id % 2 * 9 + sin(id) AS a FROM generate_series(1, 9999) id"
    )
    box.run(centers="0;9")
    one = size()
    for _ in range(6):
        box.db.refresh("points")
        assert size() <= 3 * one
