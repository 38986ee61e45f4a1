"""Inputs whose arithmetic breaks other k-means tools."""

import itertools

import numpy as np
import pytest
from pytest import approx

from kmeans_sql import InputError
from kmeans_sql.store.models import Store
from tests.support.sandbox import centers_of, sizes_of


def line(result):
    return [center for (center,) in centers_of(result)]


@pytest.mark.full_search
@pytest.mark.parametrize(
    ("values", "options", "distinct"),
    [
        ([2, 2, 7], {"k": 3}, 2),
        ([2, 2, 7], {"centers": "1;2;3"}, 2),
        ([], {"k": 3}, 0),
        ([1, 2], {"k": 3}, 2),
    ],
)
def test_too_few_distinct_points_are_refused(box, values, options, distinct):
    with pytest.raises(InputError, match=f"3 clusters.* {distinct} distinct"):
        box.fit(values, **options)
    assert "points_clusters" not in box.tables()


@pytest.mark.full_search
@pytest.mark.parametrize(
    ("values", "options", "centers", "sizes", "sse"),
    [
        ([1, 1, 1, 5, 9], {"k": 3}, [1, 5, 9], [3, 1, 1], 0),
        ([1, 1, 1, 5, 9], {"centers": "1;1;1"}, [1, 5, 9], [3, 1, 1], 0),
        ([1, 4, 9], {"k": 3}, [1, 4, 9], [1, 1, 1], 0),
        ([0, 1, 10, 13], {"centers": "0;10;1000"}, [0.5, 10, 13], [2, 1, 1], 0.5),
        ([0, 1, 2], {"centers": "0;2"}, [0.5, 2], [2, 1], 0.5),
        ([0, 2, 6], {"centers": "4;0"}, [0, 4], [1, 2], 8),
        ([0, 1, 10, 11, 1e10], {"k": 3}, [0.5, 10.5, 1e10], [2, 2, 1], 1),
        ([1e12 + v for v in (0, 1, 10, 11)], {"k": 2}, [1e12 + 0.5, 1e12 + 10.5], [2, 2], 1),
        ([0, 2e-20, 3e-20, 1e-19], {"centers": "0;2e-20"}, [5e-20 / 3, 1e-19], [3, 1], 14e-40 / 3),
        ([1e-300, 1e-200, 8, 10], {"k": 2}, [0, 9], [2, 2], 2),
        ([7, 7], {"k": 1}, [7], [2], 0),
    ],
)
def test_known_answers(box, values, options, centers, sizes, sse):
    result = box.fit(values, **options)
    assert line(result) == approx(centers, rel=1e-14, abs=0)
    assert (sizes_of(result), result.converged) == (sizes, True)
    assert result.sse == approx(sse, rel=1e-12, abs=0)
    assert box.labels() == [i for i, size in enumerate(sizes, 1) for _ in range(size)]


def test_a_tie_up_to_rounding_does_not_depend_on_row_order(box):
    for i, order in enumerate(list(itertools.permutations([0, 0.2, 0.4, 0.6]))[::5]):
        box.points(order, f"t{i}")
        assert sizes_of(box.run(f"t{i}", centers="0;0.2", scale="none", no_write=True)) == [2, 2]


def test_a_row_with_null_is_kept_without_a_cluster(box):
    result = box.fit([(0, 0), (2, 2), (100, None)], 1)
    assert (centers_of(result), result.rows, result.skipped_rows) == ([[1, 1]], 2, 1)
    assert box.read("points_clusters")[2] == (2, 100, None, None, None, None)


@pytest.mark.not_on("mssql", reason="FLOAT holds no NaN or Infinity")
def test_nan_and_infinity_are_skipped(box):
    box.points([1, 3])
    for i, value in enumerate(["NaN", "Infinity", "-Infinity"], 2):
        box.sql(f"INSERT INTO {{points}} VALUES ({i}, CAST('{value}' AS {box.dialect.float_type}))")
    result = box.run(k=1)
    assert (line(result), result.skipped_rows) == ([approx(2)], 3)
    assert box.labels() == [1, 1, None, None, None]


def test_a_row_of_weight_zero_is_labelled_but_is_no_point(box):
    box.points([0, 2, 10, 1000, 5], w=[1, 1, 1, 0, None])
    assert line(box.run(k=2, weight="w", scale="none")) == [1, 10]
    assert box.labels() == [1, 1, 2, 2, None]
    with pytest.raises(InputError, match="3 distinct"):
        box.run(k=4, weight="w")


def test_a_negative_weight_is_refused(box):
    box.points([0, 2, 10], w=[1, -1, 1])
    with pytest.raises(InputError, match="negative"):
        box.run(k=2, weight="w")


def test_huge_weights_do_not_hide_a_light_row(box):
    box.points([0, 4, 50], w=[1e12, 1e12, 1])
    assert line(box.run(k=2, weight="w", scale="none")) == approx([0, 4.000000000046], abs=1e-14)


def test_a_constant_column_has_no_effect(box):
    result = box.fit([(0, 0.1), (1, 0.1), (10, 0.1)], 2, scale="zscore")
    assert result.sse == approx(0.0247253, abs=1e-7)
    assert [center[1] for center in centers_of(result)] == [0.1, 0.1]


def test_z_scores_far_from_zero(box):
    values = np.array([0, 1, 10, 11.0])
    assert box.fit(values + 1e12, 2, scale="zscore").sse == approx(1 / values.var(), rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "values", "mean"),
    [
        ("INTEGER", "(1), (2)", 1.5),
        ("INTEGER", "(2000000000), (2000000000)", 2e9),
        ("money", "(1200.50), (1300)", 1250.25),
        ("flag", "(true), (false)", 0.5),
    ],
)
def test_numeric_types(box, kind, values, mean):
    if kind == "money" and box.name in ("duckdb", "spark"):
        kind = "DECIMAL(19, 4)"
    if kind == "flag":
        kind, values = ("BIT", "(1), (0)") if box.name == "mssql" else ("BOOLEAN", values)
    box.create("points", {"a": kind})
    box.sql(f"INSERT INTO {{points}} VALUES {values}")
    assert line(box.run(k=1)) == [approx(mean, rel=1e-14)]


def test_max_iter_labels_the_rows_once_more(box):
    result = box.fit([0, 2, 3, 10], centers="0;2", max_iter=1)
    assert (line(result), result.converged, box.labels()) == ([0, 5], False, [1, 1, 2, 2])
    assert "--max-iter" in result.warnings[0]


def test_values_too_large_to_square_are_refused(box):
    with pytest.raises(InputError):
        box.fit([1, 2, 1e200], 2)


def test_a_centre_is_stored_bit_for_bit(box):
    result = box.fit([1000000000000.0, 1000000000000.25], 1)
    assert box.read("points_centroids", "a") == [(1000000000000.125,)]
    assert Store(box.db.engine, box.table("").schema).load("points").model == result.fitted


@pytest.mark.full_search
@pytest.mark.slow
@pytest.mark.engines("duckdb", "postgresql", reason="it takes minutes at this size")
@pytest.mark.parametrize("width", [2, 12])
def test_three_far_rows_among_a_million_are_a_cluster(box, width):
    cols = [f"v{i}" for i in range(width)]
    values = ", ".join(
        f"CASE WHEN i <= 3 THEN 1e6 ELSE sin(i * {j + 1.5}::float8) END AS {c}"
        for j, c in enumerate(cols)
    )
    box.sql(f"CREATE TABLE {{big}} AS SELECT {values} FROM generate_series(1, 1000003) AS s (i)")
    assert sizes_of(box.run("big", cols, 2, scale="none", no_write=True)) == [1000000, 3]


def test_a_null_among_many_columns(box):
    result = box.fit([[0] * 12, [2] * 12, [9] * 12, [5] * 11 + [None]], 2)
    assert (box.labels(), result.sse) == ([1, 1, 2, None], approx(24))
    assert box.read("points_clusters", "id, distance")[2:] == [(2, 0), (3, None)]


def test_a_direction_along_an_axis_does_not_underflow(box):
    result = box.fit([(1, 0), (2, 0), (3, 1e-80)], 1, metric="cosine")
    assert (centers_of(result), result.sse) == ([[1, 0]], 0)


@pytest.mark.full_search
@pytest.mark.parametrize("init", ["auto", "first"])
@pytest.mark.parametrize(
    ("rows", "k", "found"),
    [
        ([(1, 1), (3, 3)], 2, "1 distinct direction"),
        ([(0.1, 0.3), (1, 3), (7, 21), (0.7, 2.1), (5, 0)], 4, "2 distinct directions"),
    ],
)
def test_rows_that_point_the_same_way_are_one_direction(box, rows, k, found, init):
    with pytest.raises(InputError, match=rf"only {found}\. Use --k {found[0]} or fewer"):
        box.fit(rows, k, metric="cosine", init=init)
    assert box.run(cols="a,b", k=found[0], metric="cosine", scale="none", init=init).converged


@pytest.mark.full_search
@pytest.mark.slow
@pytest.mark.parametrize("strays", [[0], [0] * 3000, [0, 9e15]], ids=len)
def test_close_clusters_far_from_a_few_other_rows(box, strays):
    offsets = np.random.default_rng(0).integers(-5000, 5000, 2000)
    values, found = np.array([*(1.7e15 + offsets), *strays]), []
    for name, order in (("points", 1), ("reversed", -1)):
        box.points(values[::order], name)
        box.run(name, k=5)
        found.append(box.labels(f"{name}_clusters")[::order])
    labels, exact = np.array(found[0]), values - 1.7e15
    means = np.array([exact[labels == i].mean() for i in range(1, 6)])
    assert list(np.abs(exact[:, None] - means).argmin(axis=1) + 1) == found[0] == found[1]
    assert box.db.refresh("points").moved_rows == 0
