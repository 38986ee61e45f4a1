"""The fit against plain Lloyd in NumPy, with and without pruning."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans

from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.publish.numbering import cheapest_matching
from tests.support.pruning import force_pruning
from tests.support.reference import blobs, lloyd, nearest, same_partition, zscore
from tests.support.sandbox import centers_of, sizes_of

NAMES = (f"t{i}" for i in itertools.count())


@st.composite
def problems(draw):
    """Points on a coarse lattice, so that ties and duplicates are common, and a start."""
    width = draw(st.integers(1, 3))
    point = st.tuples(*[st.integers(-6, 6)] * width)
    points = draw(st.lists(point, min_size=2, max_size=40))
    start = draw(st.lists(point, min_size=1, max_size=min(5, len(set(points)))))
    unit, offset = draw(st.sampled_from([(1, 0), (0.1, 0), (1e-9, 0), (0.25, 1e9), (1e7, 0)]))
    return np.array(points) * unit, np.array(start) * unit, offset


def check_against_lloyd(box, points, start, offset=0, weights=None):
    name = next(NAMES)
    cols = box.points(points + offset, name, **({} if weights is None else {"w": weights}))
    weight = None if weights is None else "w"
    result = box.run(name, cols, centers=(start + offset).tolist(), scale="none", weight=weight)
    expected = lloyd(points, start, weights)
    assert result.iterations == expected.passes
    assert box.labels(f"{name}_clusters") == [result.fitted.ids[j] for j in expected.labels]
    assert result.sse == approx(
        expected.sse, rel=1e-9, abs=1e-24 * np.abs(points).max() ** 2 + 1e-150
    )


@given(problems())
def test_equals_plain_lloyd(box, problem):
    check_against_lloyd(box, *problem)


@given(problems(), st.floats(0.01, 5))
def test_equals_plain_lloyd_when_pruned_by_any_bound(box, monkeypatch, problem, width):
    unit = np.abs(problem[0]).max() / 6 or 1
    force_pruning(monkeypatch, unit * width, depth=99)
    check_against_lloyd(box, *problem)


@given(problems(), st.randoms())
def test_weights_equal_plain_lloyd(box, problem, random):
    weights = [random.choice([1, 2, 7, 0.5]) for _ in problem[0]]
    check_against_lloyd(box, *problem, weights=weights)


@pytest.mark.engines("duckdb", "postgresql", reason="it takes minutes at this size")
def test_a_table_large_enough_to_prune_equals_plain_lloyd(box):
    box.db.tuning, statements = Tuning(cheap_rows=300), []
    box.db.engine.echo = lambda sql, seconds: statements.append(sql)
    points = np.random.default_rng(0).lognormal(size=(6_000, 2))
    check_against_lloyd(box, points, points[:5])
    assert any("rival" in sql for sql in statements)


@pytest.mark.engines("duckdb", "postgresql", reason="it takes minutes at this size")
def test_a_tolerance_stops_at_the_same_pass_with_and_without_pruning(box, monkeypatch):
    cols = box.points(np.random.default_rng(1).normal(size=(3000, 2)))
    options = {"centers": "0,0;1,0;0,1;1,1", "no_write": True}
    plain = box.run("points", cols, tol=1e-3, **options)
    force_pruning(monkeypatch, 0.3)
    pruned = box.run("points", cols, tol=1e-3, **options)
    assert plain.iterations == pruned.iterations < box.run("points", cols, **options).iterations
    assert plain.sse == approx(pruned.sse)


def test_weights_act_as_repeated_rows_in_scaling_too(box):
    points, weights = blobs(60, 2, 3, seed=2), np.random.default_rng(2).integers(1, 5, 60)
    cols = box.points(points, "weighted", w=weights.tolist())
    box.points(np.repeat(points, weights, axis=0), "repeated")
    weighted, repeated = box.run("weighted", cols, 3, weight="w"), box.run("repeated", cols, 3)
    assert weighted.sse == approx(repeated.sse)
    assert np.allclose(centers_of(weighted), centers_of(repeated))


@pytest.mark.slow
@pytest.mark.full_search
@pytest.mark.parametrize("rows", [500, 12_000])
def test_the_default_start_ends_at_a_fixed_point_as_good_as_many_starts(box, rows):
    points = blobs(rows, 3, 9, seed=rows, spread=1.5)
    result = box.fit(points, 9, scale="zscore")
    labels, scaled = np.array(box.labels()) - 1, zscore(points)
    means = np.array([scaled[labels == j].mean(axis=0) for j in range(9)])
    assert (nearest(scaled, means) == labels).all()
    assert np.allclose(centers_of(result), [points[labels == j].mean(axis=0) for j in range(9)])
    assert result.sse <= 1.001 * KMeans(9, n_init=30, random_state=0).fit(scaled).inertia_
    distance = [row[1] for row in box.read("points_clusters", "id, distance")]
    assert np.allclose(distance, np.linalg.norm(scaled - means[labels], axis=1))


@pytest.mark.slow
@pytest.mark.full_search
@pytest.mark.parametrize("shape", ["uniform", "lattice", "mostly zero"])
def test_row_order_does_not_matter(box, shape):
    generator = np.random.default_rng(3)
    points = {
        "uniform": generator.random((10_000, 2)),
        "lattice": generator.integers(0, 8, (2000, 2)),
        "mostly zero": generator.random((10_000, 2)) * (generator.random((10_000, 1)) < 0.2),
    }[shape]
    order = generator.permutation(len(points))
    cols = box.points(points, "one")
    box.points(points[order], "other")
    box.run("one", cols, 6, seed=5)
    box.run("other", cols, 6, seed=5)
    assert np.array(box.labels("one_clusters"))[order].tolist() == box.labels("other_clusters")


@pytest.mark.engines("duckdb")
def test_thread_count_does_not_matter(box):
    box.sql(
        "CREATE TABLE t AS SELECT i AS id, sin(i) AS a, sin(i * 0.37) ^ 3 AS b FROM range(500000) r(i)"
    )
    found = []
    for threads in (1, 4):
        box.sql(f"SET threads = {threads}")
        box.run("t", "a,b", 7, model=f"m{threads}")
        found.append(box.labels(f"m{threads}_clusters"))
    assert found[0] == found[1]


@pytest.mark.slow
@pytest.mark.engines("duckdb", "postgresql", reason="it takes minutes at this size")
@pytest.mark.parametrize(("rows", "width", "k"), [(1500, 2, 256), (300, 256, 3)])
def test_many_clusters_and_many_columns(box, rows, width, k):
    points = blobs(rows, width, k, seed=4, spread=0.05)
    result = box.fit(points, k)
    assert min(sizes_of(result)) > 0
    assert same_partition(box.labels(), nearest(points, np.array(centers_of(result))))


@given(st.integers(1, 7), st.integers(0, 1000))
def test_matching_is_the_cheapest(size, seed):
    costs = np.random.default_rng(seed).integers(0, 9, (size, size))
    columns = cheapest_matching(costs.tolist())
    assert sorted(columns) == list(range(size))
    assert costs[range(size), columns].sum() == costs[linear_sum_assignment(costs)].sum()
