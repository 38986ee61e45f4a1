"""Frames in and out, and what a result shows in Python."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeans_sql
from kmeans_sql import InputError

COLUMNS = {"name": list("zyxwv"), "a": [100.0, 1.0, None, 101.0, 2.0], "b": [9, 1, 5, 9, 1]}
FRAMES = [pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS), pl.LazyFrame(COLUMNS), pa.table(COLUMNS)]
LABELS = ["high", "low", None, "high", "low"]


@pytest.mark.parametrize("frame", FRAMES)
def test_any_frame_goes_in_and_any_comes_out(frame):
    result = kmeans_sql.run(frame, "*", k=2, labels=["low", "high"])
    assert (result.rows, result.skipped_rows, result.tables) == (4, 1, {})
    assert result.to_polars()["cluster_label"].to_list() == LABELS
    assert result.to_arrow()["cluster_label"].to_pylist() == LABELS
    rows = result.to_pandas()
    assert list(rows) == [*COLUMNS, "cluster_id", "cluster_label", "distance"]
    assert rows.cluster_id.fillna(0).tolist() == [2, 1, 0, 2, 1]


@given(seed=st.integers(0, 99), rows=st.sampled_from([7, 300_000]), width=st.sampled_from([2, 20]))
@pytest.mark.slow
def test_rows_keep_their_order_and_index(seed, rows, width):
    rng = np.random.default_rng(seed)
    rows //= 1 if width == 2 or rows == 7 else 2
    side = np.arange(rows) % 3 == seed % 3
    frame = pd.DataFrame(rng.normal(50 * side[:, None], 1, (rows, width)), rng.permutation(rows))
    found = kmeans_sql.run(frame, "*", k=2, init="kmeans++", restarts=1).to_pandas()
    assert found.index.equals(frame.index)
    assert (found["0"].to_numpy() == frame[0].to_numpy()).all()
    assert (found.cluster_id.to_numpy() == side + 1).all()


def test_the_types_of_pandas_are_features():
    days = pd.to_datetime(["2024-01-01", "2024-01-03", "2024-06-01", "2024-06-03"]).as_unit("ns")
    frame = pd.DataFrame(
        {
            "seen": days,
            "zoned": days.tz_localize("Asia/Tokyo"),
            "wait": pd.to_timedelta([1, 3, 50, 52], "h"),
            "count": pd.array([1, None, 9, 9], "Int64"),
            "size": pd.Categorical(list("SSLL")),
            "member": [False, False, True, True],
        }
    )
    result = kmeans_sql.run(frame, "*", 2, categorical="size", missing="mean")
    assert result.clusters[1].center == {
        "seen": pd.Timestamp("2024-06-02"),
        "zoned": pd.Timestamp("2024-06-02", tz="Asia/Tokyo"),
        "wait": pd.Timedelta(51, "h"),
        "count": pytest.approx(9),
        "size": "L",
        "member": pytest.approx(1),
    }
    assert result.to_pandas().seen.tolist() == days.tolist()


def test_a_frame_is_scanned_where_it_is():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200_000, 2)), columns=["a", "b"])
    sent = []
    with kmeans_sql.connect(":memory:") as db:
        db.engine.echo = lambda sql, _: sent.append(sql)
        db.run(frame, "a,b", 2, init="first", max_iter=1)
        assert db.models() == []
    assert sent and not [sql for sql in sent if 'AS\nSELECT "a", "b" FROM' in sql]


def test_a_frame_stands_for_a_table_or_a_file_everywhere(box):
    frame = FRAMES[0]
    assert box.db.load(frame, "people").rows == 5
    result = box.run("people", "a,b", 2, labels="low,high")
    assert sorted(result.to_pandas().name) == sorted(frame.name)
    for given_as in ("table", "file"):
        rows = {given_as: frame.set_index(frame.b * 2)}
        scored = box.db.predict("people", **rows).to_pandas()
        assert scored.cluster_id.fillna(0).to_dict() == {18: 2, 2: 1, 10: 0}
        assert box.db.outliers("people", 1, **rows).rows == 1
        assert box.db.explain(cols="a", k=2, **rows).result.rows == 4
    assert box.db.choose_k(frame, "a,b", "2-3").rows == 4
    orders = pd.DataFrame({"c": [1, 1, 2], "d": pd.date_range("2024-01-01", periods=3), "v": 5})
    customers = box.db.rfm(orders, customer="c", date="d", amount="v", k=2).to_pandas()
    assert sorted(zip(customers.c, customers.recency, customers.monetary, strict=True)) == [
        (1, 1, 10),
        (2, 0, 5),
    ]


def test_the_rows_of_a_table_are_those_of_that_result(box):
    first = box.fit([1, 2, 10], 2)
    unwritten = box.run("points", "a", 2, no_write=True)
    for result in (first, unwritten, box.db.predict("points", table=box.ref("points"))):
        assert sorted(result.to_arrow()["cluster_id"].to_pylist()) == [1, 1, 2]
    later = box.db.refresh("points")
    assert len(later.to_polars()) == 3
    with pytest.raises(InputError, match="published again"):
        first.to_pandas()


def test_a_file_gives_its_rows_too(tmp_path):
    (tmp_path / "f.csv").write_text("7;1,5\n8;9,5\n9;1,0\n")
    result = kmeans_sql.run(tmp_path / "f.csv", "column2", 2, no_header=True)
    assert result.to_pandas().cluster_id.tolist() == [1, 2, 1]


def test_a_result_prints_as_its_command_does(box):
    result = box.fit([1, 2, 10, 11], 2, labels="<b>,high")
    printed = box.cli("show", "points").stdout.partition("\n\n")[0]
    assert str(result) == repr(result) and str(result).startswith(printed)
    html = result._repr_html_()
    assert html.count("<tr>") == 3 and "&lt;b&gt;" in html and "<b>" not in html
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda db: db.load(FRAMES[0]), "no name"),
        (lambda db: db.run(FRAMES[0], "a", 2, sheet="x"), "--sheet"),
        (lambda db: db.run(FRAMES[0], "a", 2, file=FRAMES[1]), "only one"),
        (lambda db: db.run(FRAMES[0].iloc[:0], "a", 2), "no usable rows"),
        (lambda db: db.run(FRAMES[0].assign(c=1j), "a", 2), "Cannot read the frame"),
        (lambda db: db.run(file=np.eye(2), cols="a", k=2), "DataFrame"),
        (lambda db: db.predict("m", FRAMES[0]), "table="),
    ],
)
def test_a_frame_in_the_wrong_place_is_refused(call, advice):
    with kmeans_sql.connect(":memory:") as db, pytest.raises(InputError, match=advice):
        call(db)


def test_no_frame_library_is_required(tmp_path):
    (tmp_path / "f.csv").write_text("a\n1\n2\n9\n")
    code = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "polars", "pyarrow", "numpy"]))
import kmeans_sql
result = kmeans_sql.run("f.csv", "a", 2)
print(result.rows)
result.to_polars()"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "3\n" and "pip install polars" in done.stderr
