"""`outliers` against NumPy, and on planted rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_sql import InputError


def customers(seed=0, rows=200):
    rng = np.random.default_rng(seed)
    points = rng.normal([5, 300], [1, 40], (rows, 2))
    points[::2] += [20, 900]
    return points


def reference(points, result, labels, rows=None, power=2):
    """Each of the `rows`' score, and the column to blame."""
    axes = [feature.axes[0] for feature in result.fitted.features]
    shift, scale = np.array([[a.shift, a.scale] for a in axes]).T
    centers = (np.array([list(c.center.values()) for c in result.clusters]) - shift) / scale
    own = np.array(labels) - 1
    sizes = np.bincount(own)
    sizeable = sizes >= max(2, 0.05 * sizes.mean())
    spread = np.linalg.norm((points - shift) / scale - centers[own], power, axis=1)
    usual = np.sqrt(np.mean(spread[sizeable[own]] ** 2))
    scaled = ((points if rows is None else rows) - shift) / scale
    gaps = np.abs(scaled[:, None] - centers[sizeable])
    distances = np.linalg.norm(gaps, power, axis=2)
    nearest = gaps[np.arange(len(gaps)), distances.argmin(1)]
    return distances.min(1) / usual, np.array(list("abc"))[nearest.argmax(1)]


def assert_ranked(found, scores, blamed):
    worst = np.argsort(-scores, kind="stable")[: len(found)]
    assert [row.key["id"] for row in found] == worst.tolist()
    assert [row.score for row in found] == pytest.approx(scores[worst], rel=1e-6)
    assert [row.column for row in found] == blamed[worst].tolist()


def test_a_row_that_has_a_cluster_to_itself_is_the_most_unusual(box):
    points = customers()
    points[7] = [6, 900_000]
    points[8] = [70, 1200]
    result = box.fit(points, 3, scale="zscore")
    assert any("only one row" in warning for warning in result.warnings)
    assert box.read("points_clusters", "distance", "id")[7][0] < 1e-6
    found = box.db.outliers("points", 10).outliers
    assert [(row.key["id"], row.column) for row in found[:2]] == [(7, "b"), (8, "a")]
    assert (found[0].cluster_id, found[0].values) == (box.labels()[7], {"a": 6, "b": 900_000})
    assert_ranked(found, *reference(points, result, box.labels()))
    (first,) = box.json("outliers", "points", "--top", 1)["outliers"]
    assert (first["key"], first["column"], first["score"]) == ({"id": 7}, "b", found[0].score)


@given(seed=st.integers(0, 99), k=st.integers(1, 5), power=st.sampled_from([1, 2, 3]))
def test_the_scores_are_those_of_numpy(box, seed, k, power):
    rng = np.random.default_rng(seed)
    points, new = rng.standard_t(2, (80, 3)), rng.normal(0, 9, (30, 3))
    for name, rows in (("points", points), ("arrivals", new)):
        box.sql(f"DROP TABLE IF EXISTS {{{name}}}")
        box.points(rows, name)
    result = box.run("points", "a,b,c", k, metric=f"minkowski:{power}", col_weight="b=2")
    labels = box.labels()
    own = box.db.outliers("points", "10%").outliers
    others = box.db.outliers("points", "10%", table=box.ref("arrivals")).outliers
    assert (len(own), len(others)) == (8, 3)
    assert_ranked(own, *reference(points, result, labels, power=power))
    assert_ranked(others, *reference(points, result, labels, new, power))


def test_they_go_to_a_table_and_a_file(box, tmp_path):
    points = customers()
    box.points([*points, [None, 1]], score=[0] * 201)
    box.run("points", "a,b", 2, keep="score")
    out = tmp_path / "unusual.csv"
    for top in (30, 25):
        text = box.cli(
            "outliers", "points", "--top", top, "--output", "odd", "--export", out
        ).stdout
    assert "25 rows to" in text
    saved = pd.read_csv(out)
    columns = [
        "id",
        "a",
        "b",
        "source_score",
        "cluster_id",
        "cluster_label",
        "score",
        "column_name",
    ]
    assert list(saved) == box.columns("odd") == columns
    assert box.read("odd", "id", "score DESC") == [(i,) for i in saved.id]
    assert box.db.outliers("points", 1000).rows == 200
    with pytest.raises(InputError, match="Use another --output"):
        box.db.outliers("points", output="points_clusters", replace=True)
    assert "odd" in " ".join(box.db.drop("points"))


@pytest.mark.parametrize("options", [{"metric": "cosine"}, {"weight": "id"}, {"missing": "mean"}])
def test_a_planted_row_is_found_in_any_model(box, options):
    rows = [(i, *map(float, point), "xy"[i % 2]) for i, point in enumerate(customers())]
    rows[9] = (9, 25.0, -900.0, "x")
    box.create("points", {"id": "INTEGER", "a": "FLOAT", "b": "FLOAT", "t": "TEXT"}, rows)
    box.run("points", "a,b,t", 2, categorical="t", key="id", **options)
    for source in ({}, {"table": box.ref("points")}):
        assert box.db.outliers("points", 1, **source).outliers[0].key == {"id": 9}


def test_rows_that_all_lie_on_their_centres_score_nothing(box):
    box.fit([1, 1, 5, 5], 2)
    assert [row.score for row in box.db.outliers("points").outliers] == pytest.approx([0] * 4)


@pytest.mark.parametrize("arguments", ["--top 0", "--top 101%", "--top 0.5", "--where a>1"])
def test_bad_options_are_refused(box, arguments):
    box.fit([1, 2, 5], 2)
    assert arguments.split()[0] in box.cli("outliers", "points", *arguments.split(), code=2).stderr
