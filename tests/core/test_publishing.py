"""All or nothing: failures, kills, time limits, rivals and writers during a run."""

import signal
import subprocess
import sys

import pytest

from kmeans_sql import BusyError, DatabaseError, InputError
from tests.support.sandbox import sizes_of

pytestmark = pytest.mark.not_on(
    "spark", reason="it has no transactions: tests/spark tests its publishing"
)
own_sql = pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)

# Runs the command line, and signals itself just after the statement that holds the marker.
SIGNALLED = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell ignores it.
from kmeans_sql.cli import main
from kmeans_sql.cli import session
number, marker = int(sys.argv.pop(1)), sys.argv.pop(1)
session._echo = lambda sql, seconds: marker in sql and os.kill(os.getpid(), number)
main()
"""


def once_during(box, marker, action):
    """Call `action` just after the first statement that holds the marker."""
    pending = [action]
    box.db.engine.echo = lambda sql, seconds: marker in sql and pending and pending.pop()()
    return pending


def state(box):
    return (
        box.tables(),
        box.read("points_clusters"),
        box.read("points_centroids"),
        box.read("kmeans_centers", order="1, 2"),
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT", "SIGTERM"])
@pytest.mark.parametrize("marker", ["AS cluster_label", "fitted_at"])
def test_a_run_that_is_stopped_while_it_writes_leaves_the_earlier_result(box, name, marker):
    box.fit([1, 2, 9, 20], 2)
    before = state(box)
    command = box.command("run", "--table", box.ref("points"), "--cols", "a", "--k", 3, "--echo")
    marker = marker if marker != "fitted_at" else f"AS {box.dialect.quote(marker)}"
    done = subprocess.run(
        [sys.executable, "-c", SIGNALLED, str(getattr(signal, name).value), marker, *command[3:]],
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0 and "Traceback" not in done.stderr
    assert state(box) == before
    assert box.run(k=3).k == 3


@own_sql
def test_a_time_limit_cancels_the_statement(box):
    box.fit([1, 2, 9], 2)
    before = state(box)
    slow = "a < (SELECT SUM(x.i * y.i % 7) FROM generate_series(1::bigint, 999999) x (i), generate_series(1::bigint, 999999) y (i))"
    with pytest.raises(DatabaseError, match="--timeout"):
        box.run(k=2, where=slow, timeout=0.5)
    assert state(box) == before


def test_of_two_runs_at_once_the_second_is_told_to_wait(box):
    box.fit([1, 2, 9], 2)
    with box.second() as rival:

        def compete():
            with pytest.raises(BusyError, match="holds the model"):
                rival.run(k=2)

        pending = once_during(box, "all_rows", compete)
        box.run(k=3)
    assert not pending and box.labels() == [1, 2, 3]


@pytest.mark.parametrize("source", ["points", "seen"])
@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO {points} VALUES (7, 500)",
        "UPDATE {points} SET a = a * id",
        "DELETE FROM {points}",
    ],
)
def test_changes_during_a_run_are_not_seen(box, source, change):
    box.points([1, 2, 9])
    box.sql("CREATE VIEW {seen} AS SELECT * FROM {points}")
    with box.second() as writer:
        pending = once_during(box, "all_rows", lambda: writer.sql(change))
        result = box.run(source, k=2)
    assert not pending and sizes_of(result) == [2, 1]
    assert box.read(f"{source}_clusters", "a, cluster_id") == [(1, 1), (2, 1), (9, 2)]


@own_sql
def test_a_reader_sees_the_old_rows_until_the_commit_and_in_an_older_snapshot(box):
    box.fit([1, 2, 9], 2)
    seen = []
    with box.second() as reader, box.second() as late:
        late.sql("BEGIN" if box.name == "duckdb" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        late.read("points")
        once_during(box, "AS sse", lambda: seen.append(reader.labels()))
        box.run(k=3)
        assert seen == [[1, 1, 2]] and late.labels() == [1, 1, 2]
        assert reader.labels() == [1, 2, 3]


def test_a_newer_format_is_refused_untouched(box):
    box.fit([1, 2, 9], 2)
    box.sql("UPDATE {kmeans_format} SET version = 99 WHERE version = 1")
    with pytest.raises(InputError, match="Upgrade"):
        box.run(k=3)
    assert len(box.read("kmeans_runs")) == 1


@own_sql
@pytest.mark.full_search
def test_the_driver_receives_no_more_rows_from_a_larger_table(box, monkeypatch):
    box.sql(
        "CREATE TABLE {points} AS SELECT i AS id, sin(i) AS a FROM generate_series(1, 200000) s (i)"
    )
    send, sizes = box.db.engine._send, {}

    def counting(sql):
        rows = send(sql)
        sizes[sql] = len(rows)
        return rows

    monkeypatch.setattr(box.db.engine, "_send", counting)
    assert box.run(k=3).rows == 200_000
    # PostgreSQL lists two schemas for each session that ever had a temporary table.
    assert max(size for sql, size in sizes.items() if "pg_namespace" not in sql) < 200
