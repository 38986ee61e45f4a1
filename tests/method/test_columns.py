"""Scalings, logarithms, text and missing values against scikit-learn."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from kmeans_sql.errors import InputError
from tests.method.reference import NAMES, positions
from tests.support.reference import lloyd
from tests.support.sandbox import centers_of

SCALERS = {"zscore": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}
SKEWED = np.random.default_rng(0).lognormal(size=(80, 2)) * [1, 500]
SHOP = {"id": "INTEGER", "spend": "FLOAT", "city": "TEXT", "size": "TEXT"}


def check(box, result, scaled, weights=None):
    expected = lloyd(scaled, scaled[: result.k], weights)
    assert positions(box, result) == list(expected.labels)
    assert result.sse == approx(expected.sse)
    return [expected.labels == result.fitted.ids.index(c.id) for c in result.clusters]


@pytest.mark.parametrize("scale", SCALERS)
def test_a_scaling_equals_that_of_scikit_learn(box, scale):
    result = box.fit(SKEWED, 3, init="first", scale=scale)
    members = check(box, result, SCALERS[scale]().fit_transform(SKEWED))
    assert np.array(centers_of(result)) == approx(
        np.array([SKEWED[m].mean(axis=0) for m in members])
    )


@pytest.mark.parametrize("scale", SCALERS)
def test_weights_scale_like_repeated_rows(box, scale):
    weights = [1 + i % 5 for i in range(79)] + [0]
    points = np.vstack([SKEWED[:79], [90, 1e5]])
    result = box.run(
        "points", box.points(points, w=weights), 3, init="first", scale=scale, weight="w"
    )
    check(
        box,
        result,
        SCALERS[scale]().fit(np.repeat(points, weights, axis=0)).transform(points),
        weights,
    )


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 4)), min_size=1, max_size=12),
    st.sampled_from([None, 1, 0.1]),
)
def test_the_robust_unit_is_the_interquartile_range_or_else_the_deviation(box, rows, unit):
    values, weights = zip(*[*rows, (3, 1)], strict=True)
    repeated, name = np.repeat(values, weights), next(NAMES)
    box.points(
        values if unit else repeated, name, **({"w": [w * unit for w in weights]} if unit else {})
    )
    result = box.run(name, k=1, scale="robust", weight=unit and "w", no_write=True)
    expected = np.subtract(*np.percentile(repeated, [75, 25])) or repeated.std() or 1
    assert result.fitted.features[0].axes[0].scale == approx(expected)


@pytest.mark.parametrize("scale", ["minmax", "robust"])
def test_a_constant_column_has_no_effect(box, scale):
    result = box.fit([(0, 0.1), (1, 0.1), (10, 0.1)], 2, scale=scale)
    assert result.sse == approx(box.run(k=2, scale=scale, no_write=True).sse)
    assert centers_of(result) == [approx([0.5, 0.1]), approx([10, 0.1])]


@pytest.mark.parametrize("scale", SCALERS)
def test_cosine_measures_angles_from_the_origin_of_the_scaling(box, scale):
    points = SKEWED[:79] + 1
    result = box.fit(points, 1, metric="cosine", scale=scale)
    scaled = SCALERS[scale]().fit_transform(points)
    units = scaled / np.linalg.norm(scaled, axis=1, keepdims=True)
    center = units.sum(axis=0) / np.linalg.norm(units.sum(axis=0))
    assert result.sse == approx(((1 - units @ center) ** 2).sum())


def test_log_centres_are_in_the_columns_own_units(box):
    result = box.fit(SKEWED, 3, init="first", scale="zscore", log="b")
    logged = np.column_stack([SKEWED[:, 0], np.log1p(SKEWED[:, 1])])
    members = check(box, result, StandardScaler().fit_transform(logged))
    assert [c.center["b"] for c in result.clusters] == approx(
        [np.expm1(logged[m, 1].mean()) for m in members]
    )


def test_log_skips_null_and_refuses_what_has_no_logarithm(box):
    box.points([0, 3, None, -1])
    result = box.run(k=1, log="a", where="id < 3", no_write=True)
    assert (centers_of(result), result.skipped_rows) == ([[approx(1)]], 1)
    with pytest.raises(InputError, match="a holds .*-1.*above -1"):
        box.run(k=1, log="a")


@pytest.mark.parametrize("scale", SCALERS)
def test_mixed_columns_equal_their_encoding_in_numpy(box, scale):
    generator, cities, sizes = (
        np.random.default_rng(3),
        ["d'Or", "São Paulo", "{{x}}"],
        ["S", "M", "L", "XL"],
    )
    spend, city, size = (
        SKEWED[:, 1],
        generator.choice(3, 80, p=[0.6, 0.3, 0.1]),
        generator.integers(4, size=80),
    )
    box.create(
        "points", SHOP, [(i, float(spend[i]), cities[city[i]], sizes[size[i]]) for i in range(80)]
    )
    options = {"categorical": "city", "ordinal": "size=S,M,L,XL", "init": "first", "scale": scale}
    result = box.run("points", "spend,city,size", 3, **options)
    numbers = SCALERS[scale]().fit_transform(np.column_stack([spend, size]))
    members = check(box, result, np.column_stack([numbers, np.eye(3)[city] / math.sqrt(2)]))
    expected = [
        (cities[np.bincount(city[m]).argmax()], sizes[int(size[m].mean() + 0.5)]) for m in members
    ]
    assert [(c.center["city"], c.center["size"]) for c in result.clusters] == expected
    assert [row[3:5] for row in box.read("points_centroids")] == expected


@pytest.mark.parametrize("scale", ["zscore", "robust"])
def test_a_change_of_category_is_a_distance_of_one(box, scale):
    box.create("points", {"id": "INTEGER", "a": "TEXT"}, enumerate(["x", "x", "X", None]))
    result = box.run(k=1, categorical="a", center="medoid", scale=scale)
    assert centers_of(result) == [["x"]]
    assert [gap for _, gap in box.read("points_clusters", "id, distance")] == [
        0,
        0,
        approx(1),
        None,
    ]


def test_whole_numbers_can_be_categories_and_a_start_can_name_them(box):
    box.create("points", {"id": "INTEGER", "a": "INTEGER"}, enumerate([1, 1, 2, 900]))
    result = box.run(categorical="a", centers="1;2")
    assert positions(box, result) == [0, 0, 1, 0]
    assert sorted(centers_of(result)) == [["1"], ["2"]]


@pytest.mark.parametrize("scale", SCALERS)
def test_missing_values_take_the_mean(box, scale):
    holes = np.where(np.random.default_rng(1).random(SKEWED.shape) < 0.15, np.nan, SKEWED)
    result = box.fit(
        np.where(np.isnan(holes), None, holes), 3, init="first", scale=scale, missing="mean"
    )
    check(box, result, SCALERS[scale]().fit_transform(SimpleImputer().fit_transform(holes)))
    assert (result.rows, result.skipped_rows) == (80, 0)


def test_missing_text_takes_the_mean_of_its_encoding(box):
    box.create("points", SHOP, [(0, 1.0, "x", "S"), (1, 1.0, "y", "L"), (2, 1.0, None, None)])
    options = {"categorical": "city", "ordinal": "size=S,M,L", "missing": "mean"}
    result = box.run("points", "city,size", 1, **options)
    assert result.clusters[0].center["size"] == "M"
    assert box.read("points_clusters", "id, distance")[2] == (2, approx(0, abs=1e-9))


@pytest.mark.parametrize(
    ("cols", "options", "message"),
    [
        ("city", {}, "city is .*--categorical or --ordinal"),
        ("city", {"log": "city"}, "not a number"),
        ("spend", {"categorical": "city"}, "city is not in --cols"),
        ("size", {"categorical": "size", "ordinal": "size=S,M"}, "only one of"),
        ("size", {"ordinal": "size=S,L"}, "size holds 'M'"),
        ("spend", {"missing": "error"}, "1 rows? of points"),
        ("city", {"categorical": "city"}, "more than 100 categories"),
        ("size", {"categorical": "size", "where": "id < 0"}, "no values"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(box, cols, options, message):
    box.create(
        "points", SHOP, [(i, float(i) or None, f"city {i}", "SML"[i % 3]) for i in range(101)]
    )
    with pytest.raises(InputError, match=message):
        box.run("points", cols, 2, **options)
    assert "points_clusters" not in box.tables()


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_beside_medians_the_centre_is_the_commonest_category_even_without_a_majority(box, metric):
    rows = [(i, float(i**2), city, "S") for i, city in enumerate("abzzy")]
    box.create("points", SHOP, rows)
    result = box.run("points", "city,spend", 1, categorical="city", center="median", metric=metric)
    assert centers_of(result) == [["z", approx(4)]]
    assert box.read("points_clusters", "id, distance")[2] == (2, approx(0))
