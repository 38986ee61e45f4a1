"""choose-k's scores against scikit-learn, SciPy and NumPy."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.cluster.hierarchy import linkage
from scipy.stats import multivariate_normal
from sklearn import metrics
from sklearn.cluster import KMeans

from kmeans_sql.choose_k.gap import principal_variances
from kmeans_sql.cluster.centers import Mean
from kmeans_sql.cluster.metric import Metric
from kmeans_sql.cluster.space import Space
from kmeans_sql.cluster.tuning import Tuning
from kmeans_sql.data.points import Points, Rng
from tests.support.reference import blobs, lloyd, zscore

NAMES = (f"t{i}" for i in itertools.count())
#: A start that costs one statement and that NumPy can repeat.
PLAIN = {"scale": "none", "init": "first"}
TEXTBOOK_STARTS = "silhouette,davies_bouldin,calinski_harabasz"


def choose(box, values, k, more=None, **options):
    name = next(NAMES)
    return box.db.choose_k(box.ref(name), box.points(values, name, **more or {}), k, **options)


def check_against_scikit_learn(score, points, labels):
    assert score.silhouette == approx(metrics.silhouette_score(points, labels), abs=1e-6)
    assert score.davies_bouldin == approx(metrics.davies_bouldin_score(points, labels), abs=1e-6)
    assert score.calinski_harabasz == approx(metrics.calinski_harabasz_score(points, labels))


def test_each_k_is_the_fit_of_run(box):
    points = blobs(60, 3, 3, seed=1, spread=2)
    choice = box.db.choose_k(box.ref("points"), box.points(points), "2-3", method=TEXTBOOK_STARTS)
    assert box.tables() == {"points"}
    assert (choice.rows, choice.sampled_points, choice.notes) == (60, None, ())
    for score in choice.scores:
        assert score.sse == approx(box.run("points", "a,b,c", score.k).sse)
        check_against_scikit_learn(score, zscore(points), box.labels())


@settings(max_examples=6)
@given(
    st.lists(
        st.tuples(st.integers(-5, 5), st.integers(-5, 5)), min_size=5, max_size=20, unique=True
    ),
    st.integers(0, 5),
    st.sampled_from([0, 1e9]),
)
def test_scores_with_duplicates_and_ties(box, distinct, repeats, offset):
    points = np.array(distinct + distinct[:repeats], float)
    for score in choose(box, points + offset, "2-4", method=TEXTBOOK_STARTS, **PLAIN).scores:
        expected = lloyd(points, points[: score.k])
        assert score.sse == approx(expected.sse)
        check_against_scikit_learn(score, points, expected.labels)


def test_a_lone_row_scores_zero_and_one_cluster_has_no_score(box):
    one, two, three = choose(box, [0, 2, 10], "1-3", scale="none").scores
    assert (one.sse, one.gap) == (approx(56), 0)
    assert (one.silhouette, one.davies_bouldin, one.calinski_harabasz) == (None, None, None)
    assert two.silhouette == approx(0.516667, abs=1e-6)
    assert (three.sse, three.silhouette, three.bic) == (approx(0), None, None)


def test_weights_act_as_repeated_rows(box):
    points, weights = blobs(20, 2, 3, seed=2), [1, 3, 2, 5] * 5
    how = {"method": f"{TEXTBOOK_STARTS},bic,hierarchy", "init": "first"}
    weighted = choose(box, points, "2-3", {"w": weights}, weight="w", **how)
    repeated = choose(box, np.repeat(points, weights, axis=0), "2-3", **how)
    for ours, theirs in zip(weighted.scores, repeated.scores, strict=True):
        assert vars(ours) == approx(vars(theirs))


def test_weights_that_sum_to_one_are_not_one_row(box):
    points, how = blobs(20, 2, 3, seed=2), {"method": TEXTBOOK_STARTS, **PLAIN}
    (score,) = choose(box, points, 3, {"w": [0.05] * 20}, weight="w", **how).scores
    check_against_scikit_learn(score, points, lloyd(points, points[:3]).labels)


@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_the_silhouette_uses_the_metric(box, metric):
    points = blobs(40, 3, 3, seed=3)
    cols, how = box.points(points), {"metric": metric, **PLAIN}
    (score,) = box.db.choose_k(box.ref("points"), cols, 3, **how).scores
    assert score.sse == approx(box.run("points", cols, 3, **how).sse)
    assert score.silhouette == approx(metrics.silhouette_score(points, box.labels(), metric=metric))


def test_criteria_and_hierarchy(box):
    points = blobs(50, 2, 3, seed=4)
    heights = linkage(points, "ward")[::-1, 2]
    for score in choose(box, points, "2-4", method="aic,bic,hierarchy", **PLAIN).scores:
        fit, k = lloyd(points, points[: score.k]), score.k
        density = multivariate_normal([0, 0], fit.sse / 100).logpdf(
            points - fit.centers[fit.labels]
        )
        likelihood = (density + np.log(np.bincount(fit.labels) / 50)[fit.labels]).sum()
        parameters = 2 * k + (k - 1) + 1
        assert score.aic == approx(2 * parameters - 2 * likelihood)
        assert score.bic == approx(np.log(50) * parameters - 2 * likelihood)
        assert score.hierarchy == approx(heights[k - 2] / heights[k - 1])


def test_five_points_are_each_held_out_once(box):
    one, two = choose(box, [0, 1, 2, 10, 12], "1-2", method="cv", scale="none").scores
    assert one.cv == approx(one.sse * (5 / 4) ** 2)
    assert two.cv == approx(1.5**2 + 0 + 1.5**2 + 2**2 + 2**2)


def test_the_gap_against_simulated_references(box):
    points = blobs(300, 2, 3, seed=5)
    sides, generator = np.sqrt(np.linalg.eigvalsh(np.cov(points.T))), np.random.default_rng(0)

    def fall(values, k):
        return np.log(
            KMeans(k, n_init=3, random_state=0).fit(values).inertia_ / values.var(axis=0).sum()
        )

    for score in choose(box, points, "2-4", method="gap", scale="none", init="hierarchical").scores:
        expected = np.mean([fall(generator.random((300, 2)) * sides, score.k) for _ in range(8)])
        assert score.gap == approx(expected - fall(points, score.k), abs=0.1)


def test_principal_variances(box):
    points = np.random.default_rng(6).normal(size=(50, 3)) @ [[3, 1, 0], [0, 1, 1], [0, 0, 0.2]]
    box.create(
        "p", dict.fromkeys(["w", "x1", "x2", "x3"], "FLOAT"), [[1.0, *p] for p in points.tolist()]
    )
    space = Space(box.db.engine, Metric(), Mean(), ["x1", "x2", "x3"], Tuning())
    found = principal_variances(
        space, Points(box["p"], 50), tuple(points.mean(axis=0).tolist()), Rng(0)
    )
    expected = np.linalg.eigvalsh(np.cov(points.T))[::-1]
    assert found == approx(expected / expected.sum(), abs=1e-6)


@pytest.mark.parametrize(
    ("measured", "error", "options"), [(4000, 1e-3, {}), (3000, 0.05, {"init": "hierarchical"})]
)
def test_a_large_table_is_sampled_and_says_so(box, measured, error, options):
    box.db.tuning = Tuning(
        max_fitted=1000,
        max_measured=measured,
        measured_sample=2500,
        max_paired=300,
        paired_sample=300,
        small_table=1000,
        min_coreset=600,
    )
    corners = np.array([[0, 0], [9, 0], [0, 9]])
    points = corners[np.arange(4000) % 3] + np.random.default_rng(7).normal(size=(4000, 2))
    choice = choose(box, points, "2-4", scale="none", **options)
    expected, three = lloyd(points, corners), choice.scores[1]
    assert (choice.recommended_k, choice.rows) == (3, 4000)
    assert choice.sampled_points == approx(300, rel=0.25)
    assert f"sample of {choice.sampled_points} points: silhouette" in " ".join(choice.notes)
    assert three.sse == approx(expected.sse, rel=0.02 + error)
    assert ("measured on all rows" in choice.notes[0]) == (measured == 4000)
    assert three.calinski_harabasz == approx(
        metrics.calinski_harabasz_score(points, expected.labels), rel=error
    )
    assert three.silhouette == approx(metrics.silhouette_score(points, expected.labels), abs=0.02)
