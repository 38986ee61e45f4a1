"""Distances and centres against NumPy and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from pytest import approx

from kmeans_sql.cluster.centers import MinkowskiMean
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.errors import InputError
from tests.method.reference import (
    NAMES,
    POWERS,
    center_of,
    distances,
    lattices,
    lloyd,
    nearest,
    positions,
)
from tests.support.pruning import force_pruning
from tests.support.reference import blobs
from tests.support.sandbox import centers_of, sizes_of

COMBINATIONS = [
    (metric, center)
    for metric in [*POWERS, "cosine"]
    for center in ("mean", "median", "medoid")
    if (metric, center) != ("cosine", "median")
]


def check(box, points, start, metric, center, weights=None, **options):
    repeated = points if weights is None else np.repeat(points, weights, axis=0)
    expected = lloyd(repeated, start, metric, center)
    if expected is None:
        reject()
    name = next(NAMES)
    cols = box.points(points, name, **({} if weights is None else {"w": weights}))
    options |= {"metric": metric, "center": center, "weight": weights and "w"}
    result = box.run(name, cols, centers=start.tolist(), scale="none", **options)
    assert result.converged
    assert np.array([list(result.fitted.center(i).values()) for i in result.fitted.ids]) == approx(
        expected[0]
    )
    assert positions(box, result, name) == list(nearest(points, expected[0], metric))
    gaps = distances(points, expected[0], metric).min(axis=1)
    assert [gap for _, gap in box.read(f"{name}_clusters", "id, distance")] == approx(
        gaps, abs=1e-9
    )


@pytest.mark.parametrize(("metric", "center"), COMBINATIONS)
def test_equals_plain_lloyd(box, metric, center):
    points = blobs(90, 3, 4, seed=1, spread=3)
    check(box, points, points[:3], metric, center)


@settings(max_examples=15)
@given(
    lattices(),
    st.sampled_from(["euclidean", "manhattan"]),
    st.sampled_from(["median", "medoid"]),
    st.data(),
)
def test_ties_and_weights(box, problem, metric, center, data):
    rows = len(problem[0])
    weights = data.draw(st.none() | st.lists(st.integers(1, 4), min_size=rows, max_size=rows))
    check(box, *problem, metric, center, weights)


@settings(max_examples=15)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["manhattan", "euclidean", "minkowski:3"]),
    st.sampled_from(["median", "mean"]),
    st.floats(0.05, 4),
    st.booleans(),
)
def test_pruning_by_any_bound_is_exact(box, monkeypatch, seed, metric, center, width, whole):
    force_pruning(monkeypatch, width, depth=2)
    points = blobs(60, 2, 3, seed, spread=4).round(0 if whole else 6)
    check(box, points, points[:3], metric, center)


def test_pruning_is_given_up_where_a_mean_would_leave_its_cluster(box, monkeypatch):
    """The first three rows are nearer to the origin, but their mean is nearer to (3, 2)."""
    force_pruning(monkeypatch, 0.1)
    points = np.array([(2, -2), (0, 8), (0, 0), (3, 2), (4, 3)], float)
    check(box, points, points[2:4], "manhattan", "mean")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"center": "median"}, 2.5),
        ({"metric": "manhattan"}, 2.5),
        ({"metric": "manhattan", "center": "mean"}, 251.5),
    ],
)
def test_the_centre_of_four_values(box, options, expected):
    assert centers_of(box.fit([1, 2, 3, 1000], 1, **options)) == [[approx(expected)]]


def test_fractional_weights_split_a_median_evenly(box):
    box.points([1, 2, 3, 9], w=[0.1, 0.2, 0.2, 0.1])
    assert centers_of(box.run(k=1, center="median", weight="w")) == [[approx(2.5)]]


def test_a_medoid_is_a_row_whose_key_is_reported(box):
    result = box.fit([1, 2, 3, 3, 4, 1000, 1001, 1003], 2, center="medoid", scale="zscore")
    assert centers_of(result) == [[approx(3)], [approx(1001)]]
    assert [cluster.medoid for cluster in result.clusters] == [{"id": 2}, {"id": 6}]
    assert box.read("points_centroids", "cluster_id, medoid_key") == [(1, "2"), (2, "6")]


@pytest.mark.full_search
@pytest.mark.parametrize("center", ["median", "medoid"])
def test_an_outlier_gets_no_cluster_of_its_own(box, center):
    values = [*range(1, 12), *range(31, 42), 150]
    result = box.fit([(value, value % 2) for value in values], 2, center=center)
    assert sizes_of(result) == [11, 12]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_few_candidates_find_nearly_the_best_medoid(box, metric):
    box.db.tuning = Tuning(medoid_pairs=0, medoid_many_rows=0)
    points = np.random.default_rng(2).lognormal(size=(900, 2))
    result = box.fit(points, centers=[[0.5, 0.7], [4, 1]], center="medoid", metric=metric)
    labels = np.array(box.labels())
    for cluster in result.clusters:
        members = points[labels == cluster.id]
        best = center_of(members, "medoid", metric, members[0])
        found, least = distances(members, [points[cluster.medoid["id"]], best], metric).sum(axis=0)
        assert found == approx(least, rel=2e-3)


@pytest.mark.parametrize("center", ["median", "medoid"])
def test_an_empty_cluster_moves_to_the_farthest_row(box, center):
    result = box.fit([0, 1, 2, 10, 14], centers="1;10;1000", center=center)
    assert centers_of(result) == [[1], [10], [14]]


@pytest.mark.parametrize(
    "options", [{"center": "median"}, {"center": "medoid"}, {"metric": "minkowski:3"}]
)
def test_too_few_points(box, options):
    with pytest.raises(InputError, match="only 2 distinct points"):
        box.fit([2, 2, 7], 3, **options)


@pytest.mark.full_search
@pytest.mark.parametrize("center", ["median", "medoid"])
@pytest.mark.parametrize(("unit", "offset"), [(1e-20, 0), (1, 1e12)])
def test_extreme_magnitudes(box, center, unit, offset):
    values = np.array([(0, 0), (1, 1), (2, 2), (10, 10), (11, 11), (12, 12)]) * unit + offset
    result = box.fit(values, 2, center=center)
    assert (np.array(centers_of(result)) - offset) / unit == approx(np.array([[1, 1], [11, 11]]))


@pytest.mark.parametrize("center", ["mean", "medoid"])
def test_cosine_ignores_length_and_labels_a_row_of_zeros(box, center):
    result = box.fit([(1, 0), (90, 1), (0, 2), (1, 70), (0, 0)], 2, metric="cosine", center=center)
    labels = box.labels()
    assert labels[0] == labels[1] != labels[2] == labels[3]
    assert box.read("points_clusters", "id, distance")[4] == (4, 1)
    assert np.linalg.norm(centers_of(result), axis=1) == approx([1, 1])


def test_a_cycle_is_noticed(box, monkeypatch):
    """Real cycles are very rare, so here the centres trade places at every update."""
    update = MinkowskiMean.update

    def traded(*arguments):
        return [replace(found, centers=found.centers[::-1]) for found in update(*arguments)]

    monkeypatch.setattr(MinkowskiMean, "update", traded)
    result = box.fit([0, 1, 10, 11], centers="0;10", metric="manhattan", center="mean")
    assert (result.converged, result.iterations, sizes_of(result)) == (False, 3, [2, 2])
    assert "earlier state" in result.warnings[0]


def test_cosine_refuses_the_median(box):
    with pytest.raises(InputError, match="direction"):
        box.fit([(1, 0), (0, 1)], 2, metric="cosine", center="median")


def test_tolerance_stops_at_the_first_small_gain(box):
    points = np.random.default_rng(0).random((300, 2))
    centers, costs = points[:5], []
    while len(costs) < 2 or costs[-1] < 0.98 * costs[-2]:
        labels = nearest(points, centers, "euclidean")
        costs.append(((points - centers[labels]) ** 2).sum())
        centers = np.array([points[labels == j].mean(axis=0) for j in range(5)])
    result = box.fit(points, 5, init="first", tol=0.02)
    assert (result.iterations, result.sse, result.converged) == (
        len(costs),
        approx(costs[-1]),
        True,
    )
    assert box.run(cols=["a", "b"], k=5, init="first", scale="none").iterations > len(costs)


@pytest.mark.slow
@pytest.mark.engines("duckdb", "postgresql", reason="it takes minutes at this size")
@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_a_large_table_ends_at_exact_medians(box, metric):
    box.sql(
        "CREATE TABLE {points} AS SELECT id, EXP(SIN(id) + SIN(id * 0.37)) AS a, "
        "SIN(id * 1.91) + id % 3 AS b FROM generate_series(1, 60000) AS series (id)"
    )
    points = np.array(box.read("points"))[:, 1:]
    result = box.run("points", "a,b", 3, scale="none", metric=metric, center="median")
    labels, centers = np.array(box.labels()) - 1, np.array(centers_of(result))
    assert result.converged
    assert (labels == nearest(points, centers, metric)).all()
    assert centers == approx(
        np.array([np.median(points[labels == j], axis=0) for j in range(3)]), rel=1e-12
    )
