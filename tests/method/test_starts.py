"""The textbook starts, and Ward's hierarchy against SciPy."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.cluster.hierarchy import fcluster, linkage

from kmeans_sql.cluster.fit import TEXTBOOK_STARTS, Fitting
from kmeans_sql.cluster.init import Request
from kmeans_sql.cluster.ward import Hierarchy
from kmeans_sql.commands.run import look_up
from kmeans_sql.data.dataset import prepare
from kmeans_sql.data.points import Rng
from kmeans_sql.errors import InputError
from kmeans_sql.options import Definition
from tests.method.reference import positions
from tests.support.reference import blobs, lloyd, same_partition
from tests.support.sandbox import centers_of, sizes_of

INITS = list(TEXTBOOK_STARTS)


def starts(box, init, k, count=1, cols=("a",), **options):
    """The starts that one --init offers, unscaled."""
    engine = box.db.engine
    given = {"table": box.ref("points"), "cols": cols, "k": k, "scale": "none", **options}
    source, definition = look_up(engine, Definition.parse(given))
    with engine.transaction(source.whole):
        fitting = Fitting.begin(
            prepare(engine, source, definition, k), definition, k, box.db.tuning
        )
        request = Request(fitting.dataset, fitting.space, fitting.coresets.small, k, count, Rng(0))
        return np.array(TEXTBOOK_STARTS[init](request)).round(9)


def ward_means(points, k):
    labels = fcluster(linkage(points, "ward"), k, "maxclust")
    return np.array(sorted(points[labels == j].mean(axis=0).tolist() for j in set(labels)))


def test_first_is_plain_lloyd_from_the_first_rows(box):
    points = blobs(150, 2, 3, seed=5, spread=3)
    result, expected = box.fit(points, 4, init="first"), lloyd(points, points[:4])
    assert result.iterations == expected.passes
    assert positions(box, result) == list(expected.labels)


def test_first_goes_by_key_and_passes_over_repeats_and_unusable_rows(box):
    rows = [
        (None, 9, 1),
        (6, 4, 1),
        (5, 7, 1),
        (4, 0, 1),
        (3, 8, 0),
        (2, None, 1),
        (1, 0, 1),
        (0, 5, 1),
    ]
    box.create("points", {"n": "INTEGER", "a": "FLOAT", "w": "FLOAT"}, rows)
    assert starts(box, "first", 5, key="n", weight="w").tolist() == [[[5], [0], [7], [4], [9]]]
    assert starts(box, "first", 2, count=9, key="n", weight="w").tolist() == [
        [[5], [0]],
        [[7], [4]],
    ]


def test_first_without_a_key_goes_by_the_values(box):
    box.create("points", {"a": "FLOAT"}, [(7,), (3,), (3,), (0,), (5,)])
    assert starts(box, "first", 3).tolist() == [[[0], [3], [5]]]


def test_random_draws_distinct_rows_by_weight(box):
    box.points([0, 1, 2, 3, 0], w=[3, 1, 2, 4, 0])
    drawn = starts(box, "random", 2, count=600, weight="w")[:, :, 0]
    assert (drawn[:, 0] != drawn[:, 1]).all()
    shares = Counter(drawn[:, 0])
    assert [shares[value] / 600 for value in range(4)] == approx([0.3, 0.1, 0.2, 0.4], abs=0.06)


def test_plus_plus_draws_by_squared_distance(box):
    box.points([1, 2, 4])
    pairs = Counter(map(tuple, starts(box, "kmeans++", 2, count=900)[:, :, 0] - 1))
    expected = {(0, 1): 0.1, (0, 3): 0.9, (1, 0): 0.2, (1, 3): 0.8, (3, 0): 9 / 13, (3, 1): 4 / 13}
    assert {pair: count / 900 for pair, count in pairs.items()} == approx(
        {pair: share / 3 for pair, share in expected.items()}, abs=0.045
    )


def test_hierarchical_starts_at_the_clusters_of_ward(box):
    points = blobs(120, 2, 4, seed=6, spread=3)
    points = np.vstack([points, points[:30]])
    result, expected = box.fit(points, 5, init="hierarchical"), lloyd(points, ward_means(points, 5))
    assert result.iterations == expected.passes
    assert same_partition(box.labels(), expected.labels)


def test_hierarchical_finds_small_clusters_among_many_rows(box):
    sizes, generator = [1500, 300, 20, 3], np.random.default_rng(0)
    points = np.vstack([generator.normal(80 * j, 1, (size, 2)) for j, size in enumerate(sizes)])
    assert sizes_of(box.fit(points, 4, init="hierarchical", restarts=2)) == sizes


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 4))
def test_the_hierarchy_equals_that_of_scipy(seed, rows, width):
    points = blobs(rows, width, 3, seed)
    weights = np.random.default_rng(seed).integers(1, 4, rows)
    tree = Hierarchy.over(list(zip(map(tuple, points), weights, strict=True)))
    repeated = np.repeat(points, weights, axis=0)
    heights = linkage(repeated, "ward")[::-1, 2]
    assert [tree.height(k) for k in range(1, len(repeated))] == approx(heights)
    for k in {1, rows // 2, rows}:
        assert np.array(sorted(tree.cut(k))) == approx(ward_means(repeated, k))


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, unique=True), st.randoms()
)
def test_ties_in_the_hierarchy_do_not_depend_on_order_or_rounding(points, random):
    k = random.randint(1, len(points))
    exact = Hierarchy.over([(point, 1.0) for point in points])
    random.shuffle(points)
    noisy = Hierarchy.over([((x * 0.1, y * 0.1), 1.0) for x, y in points])
    assert len(exact.cut(k)) == k
    assert np.array(noisy.cut(k)) * 10 == approx(np.array(exact.cut(k)))


@pytest.mark.parametrize("init", ["first", "random", "kmeans++"])
def test_restarts_keep_the_start_that_ends_best(box, init):
    points = blobs(120, 2, 8, seed=7)
    cols = box.points(points)
    fits = [lloyd(points, start) for start in starts(box, init, 6, count=8, cols=cols)]
    best = min(fits, key=lambda fit: round(fit.sse, 5))
    result = box.run("points", cols, 6, init=init, restarts=8, scale="none")
    assert best.sse < max(fit.sse for fit in fits)
    assert (result.sse, result.iterations) == (approx(best.sse), best.passes)


@pytest.mark.full_search
@pytest.mark.parametrize("init", INITS)
def test_a_start_does_not_depend_on_the_order_of_rows(box, init):
    rows = [
        (i, *point) for i, point in enumerate(blobs(700, 2, 5, seed=8, spread=3).round(1).tolist())
    ]
    found = []
    for name, ordered in (("up", rows), ("down", rows[::-1])):
        box.create(name, {"id": "INTEGER", "a": "FLOAT", "b": "FLOAT"}, ordered)
        found.append(centers_of(box.run(name, "a,b", 4, init=init, max_iter=1, no_write=True)))
    assert np.array(found[0]) == approx(np.array(found[1]))


def test_the_seed_changes_a_random_start(box):
    box.points(range(100))
    found = (box.run(k=3, init="random", seed=seed, max_iter=1, no_write=True) for seed in (0, 1))
    assert centers_of(next(found)) != centers_of(next(found))


@pytest.mark.full_search
@pytest.mark.parametrize("init", INITS)
def test_as_many_clusters_as_distinct_points_and_no_more(box, init):
    result = box.fit([1, 1, 1, 5, 9], 3, init=init, restarts=3)
    assert (centers_of(result), sizes_of(result)) == ([[1], [5], [9]], [3, 1, 1])
    with pytest.raises(InputError, match="only 3 distinct points"):
        box.run(k=4, init=init)


@pytest.mark.full_search
@pytest.mark.parametrize(
    ("init", "options"),
    list(
        zip(
            INITS,
            [
                {"center": "medoid"},
                {"metric": "manhattan"},
                {"metric": "minkowski:3"},
                {"metric": "cosine"},
            ],
            strict=True,
        )
    ),
)
def test_starts_serve_every_geometry(box, init, options):
    points = [(9, 0), (10, 1), (0, 9), (1, 10), (11, 0), (0, 11)]
    box.fit(points, 2, init=init, restarts=3, **options)
    assert same_partition(box.labels(), [0, 0, 1, 1, 0, 1])
