"""Spark's SQL gives what DuckDB's does, and users' text stays text."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx

from kmeans_sql import DatabaseError, InputError
from tests.engines import duckdb
from tests.support.pruning import force_pruning
from tests.support.sandbox import centers_of

pytestmark = pytest.mark.engines("spark")


def test_from_the_same_start_the_clusters_are_duckdbs(box, tmp_path, monkeypatch):
    points = np.random.default_rng(0).lognormal(size=(13_000, 2))
    found = []
    force_pruning(monkeypatch, 0.5)
    with duckdb.sandbox(None, tmp_path) as other:
        for place in (box, other):
            result = place.run("points", place.points(points), centers="1,1;9,1;1,9")
            found.append((place.labels(), result.iterations, np.array(centers_of(result))))
    assert found[0][:2] == found[1][:2]
    assert found[0][2] == approx(found[1][2], rel=1e-10)


def test_odd_names_and_labels_stay_text(box):
    odd = ["margin %", "Income (k$)", 'a"b', "a`b", "a.b", "order", "preço", "{{x}}", "a,b", "?"]
    box.create("points", dict.fromkeys(odd, "FLOAT"), [[v] * len(odd) for v in (1, 2, 9)])
    labels = ["d'Or\n%s ${system:user.home}", "'); DROP TABLE x; -- \\"]
    box.run("points", odd, centers=[[1] * len(odd), [9] * len(odd)], labels=labels)
    assert box.columns("points_clusters") == [*odd, "cluster_id", "cluster_label", "distance"]
    assert [row[1] for row in box.read("points_centroids")] == labels
    assert [label for _, label in box.read("kmeans_clusters", "cluster_id, label")] == labels


@settings(max_examples=12)
@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
@example("\\u0041 ${env:HOME} '' \\%", 5e-324)
def test_literals_come_back_unchanged(box, text, number):
    literals = ", ".join(map(box.dialect.literal, (text, number)))
    assert box.db.engine.query(f"SELECT {literals}") == [(text, number)]


@settings(max_examples=12)
@given(st.lists(st.integers(-70, 70) | st.integers(-(2**63), 2**63 - 1) | st.none(), min_size=1))
@example([-1, 0, 63, 64, -64, -(2**63)])
@example([63, 63])
def test_integer_keys_are_unique_when_a_set_says_so(box, keys):
    values = ", ".join(f"(CAST({box.dialect.literal(key)} AS BIGINT))" for key in keys)
    relation, engine = f"(SELECT * FROM VALUES {values} AS given (id))", box.db.engine
    unique = None not in keys and len(set(keys)) == len(keys)
    assert engine.is_unique(relation, engine.columns(relation)) == unique


def test_a_partitioned_table_of_several_types(box):
    box.sql(
        "CREATE TABLE {points} (id BIGINT, a DECIMAL(9, 2), b BOOLEAN, c TINYINT) PARTITIONED BY (c)"
    )
    box.sql("INSERT INTO {points} VALUES (1, 1.5, true, 1), (2, 2.5, false, 2), (3, NULL, true, 2)")
    result = box.run(cols="a,b,c", centers="0,0,0")
    assert (centers_of(result), result.skipped_rows) == ([approx([2, 0.5, 1.5])], 1)


def test_a_temporary_view_is_a_source(box):
    box.sql("CREATE TEMPORARY VIEW frame AS SELECT id, id * id AS a FROM range(4)")
    box.db.run("frame", "a", centers="0;9")
    assert box.labels("frame_clusters") == [1, 1, 1, 2]


def test_a_timeout_cancels_the_job(box):
    endless = "SELECT SUM(SIN(id)) AS a FROM range(1000000000000)"
    with pytest.raises(DatabaseError, match="Cancelled after 3 s"):
        box.db.run(query=endless, cols="a", k=1, no_write=True, timeout=3)
    assert box.sql("SELECT COUNT(*) FROM range(0, 8, 1, 8)") == [(8,)]


def test_a_name_that_the_catalog_cannot_hold_is_refused_before_fitting(box):
    box.points([1, 2, 9])
    box.db.engine.progress = pytest.fail
    with pytest.raises(InputError, match="letters, digits"):
        box.run(k=2, model="it's")
