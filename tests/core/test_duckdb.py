"""DuckDB's files and lent connections."""

import subprocess
import sys

import duckdb
import pandas as pd
import pytest

import kmeans_sql
from kmeans_sql import InputError
from tests.support.sandbox import sizes_of

pytestmark = pytest.mark.engines("duckdb")


def test_a_missing_file_is_not_created(box, tmp_path):
    with pytest.raises(InputError, match="does not exist.*demo"):
        kmeans_sql.connect(tmp_path / "typo.duckdb")
    assert not (tmp_path / "typo.duckdb").exists()


def test_a_url_names_the_file(box):
    box.points([1, 2, 9])
    with kmeans_sql.connect(f"duckdb:///{box.url}") as db:
        assert db.run("main.points", "a", 2).rows == 3


def test_a_file_locked_by_another_program(box):
    box.points([1, 2, 9])
    command = [
        sys.executable,
        "-m",
        "kmeans_sql",
        "run",
        "--url",
        box.url,
        "--table",
        "points",
        "--cols",
        "a",
        "--k",
        "2",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 3 and "locked by another program" in done.stderr


def test_a_read_only_connection_can_look_but_not_write(box):
    box.points([1, 2, 9])
    box.disconnect()
    with kmeans_sql.connect(box.url, read_only=True) as db:
        assert db.run("points", "a", 2, no_write=True).rows == 3
        with pytest.raises(InputError, match="read-only"):
            db.run("points", "a", 2)


def test_a_renamed_file_keeps_its_models(box, tmp_path):
    box.fit([1, 2, 9], 2, labels="low,high")
    box.disconnect()
    with kmeans_sql.connect((tmp_path / "test.duckdb").rename(tmp_path / "main.duckdb")) as db:
        assert db.run("points", "a", 2).clusters[0].label == "low"


def test_a_lent_connection_keeps_its_dataframes_and_stays_open(engine_name):
    connection = duckdb.connect()
    connection.register("frame", pd.DataFrame({"a": [1, 2, 9]}))
    with kmeans_sql.connect(connection) as db:
        assert sizes_of(db.run("frame", ["a"], k=2)) == [2, 1]
    assert connection.sql("SELECT count(*) FROM frame_clusters").fetchall() == [(3,)]


def test_a_lent_connections_transaction_is_left_alone(engine_name):
    connection = duckdb.connect()
    connection.execute("BEGIN; CREATE TABLE t AS FROM range(5) r(a)")
    with pytest.raises(InputError, match="transaction"):
        kmeans_sql.connect(connection).run("t", "a", 2)
    assert connection.execute("COMMIT; SELECT count(*) FROM t").fetchone() == (5,)


def test_a_source_in_an_attached_file(box, tmp_path):
    box.sql(f"ATTACH '{tmp_path / 'other.duckdb'}' AS other")
    box.sql("CREATE TABLE other.main.t AS FROM range(5) r(a)")
    assert box.run("other.main.t", "a", 2).rows == 5
    assert "t_clusters" in box.tables()
