"""What a refresh means: today's scaling, true words, and gates that stop only bad loads."""

import re
from datetime import UTC, datetime

import numpy as np
import pytest

from kmeans_sql import InputError
from tests.nightly.helpers import GROUPS, Nights, published, reload
from tests.procedures.calling import call
from tests.support.reference import blobs, lloyd
from tests.support.sandbox import centers_of


def customers(rows=120, zeros=0.0):
    """Orders and a skewed spend."""
    random = np.random.default_rng(0)
    orders = random.integers(1, 30, rows)
    spend = orders * random.lognormal(4, 0.6, rows) * (random.random(rows) >= zeros)
    return np.column_stack([orders, spend.round(2)])


def stored(box):
    return box.read("kmeans_models", "features"), box.read("kmeans_centers", order="2, 3")


@pytest.mark.parametrize(
    ("options", "zeros", "rows"),
    [({}, 0, "1 = 1"), ({"log": "b"}, 0, "1 = 1"), ({}, 0.3, "1 = 1"), ({}, 0, "id % 3 = 0")],
    ids=["plain", "log", "zeros", "a third"],
)
def test_a_load_in_the_wrong_unit_is_refused(box, way, options, zeros, rows):
    values = customers(zeros=zeros)
    box.fit(values, 3, scale="zscore", init="first", **options)
    nights, labels = Nights(box, way), box.labels()
    box.sql(f"UPDATE {{points}} SET b = b * 100 WHERE {rows}")
    message = nights.fails(r"typical size of b went from .* \(--max-drift 3\)").message
    typical = np.exp(np.log(values[values[:, 1] > 0, 1]).mean())
    figures = list(map(float, re.search(r"from (\S+) to (\S+)", message).groups()))
    factor = 100 if rows == "1 = 1" else 100 ** (1 / 3)
    assert figures == pytest.approx([typical, typical * factor], rel=1e-5)
    assert f"published result is of {datetime.now(UTC):%Y-%m}" in message
    reload(box, values)
    assert (nights.refresh().moved_rows, box.labels()) == (0, labels)


def test_a_column_that_has_become_zero_is_refused(box, way):
    box.fit(customers(zeros=0.85), 3, scale="zscore", init="first")
    nights = Nights(box, way)
    box.sql("UPDATE {points} SET b = 0")
    nights.refused(f"b was not zero in {np.count_nonzero(customers(zeros=0.85)[:, 1])} rows")


def test_a_missing_segment_is_refused(box, way):
    box.db.demo()
    model = box.db.show("PERFIL").model
    nights = Nights(box, way, model)
    box.sql(f"DELETE FROM {{{model}}} WHERE QTD_GASTA > 100000")
    nights.refused(r"cluster 3 \(Ouro\) held 3 rows, and its centre now attracts 0")


def test_a_missing_segment_is_refused_though_its_centre_attracts_a_neighbour(box, way):
    box.fit([1] * 20 + [5] * 10 + [8] * 3, centers="1;5;8")
    nights = Nights(box, way)
    reload(box, [1] * 20 + [5] * 9 + [7])
    nights.refused(r"cluster 3 \(Cluster 3\) held 3 rows, of which 0 are left")
    reload(box, [1] * 20 + [5] * 10 + [8] * 3, range(100, 133))
    assert nights.refresh().gone_rows == 33


def test_one_huge_new_customer_passes(box, way):
    box.fit(customers(), 3, scale="zscore", init="first")
    nights = Nights(box, way)
    box.sql("INSERT INTO {points} VALUES (999, 12, 900000)")
    assert nights.refresh().new_rows == 1


def test_force_sets_a_new_baseline_and_inf_lifts_the_gates(box):
    box.fit(GROUPS, 3, scale="zscore")
    reload(box, np.multiply(GROUPS, 4))
    assert "--force" in box.cli("refresh", "points", code=4).stderr
    box.db.refresh("points", force=True)
    box.db.refresh("points", max_drift=3.5)
    reload(box, np.multiply(GROUPS, 4 * 3.4))
    box.db.refresh("points", force=True)
    box.cli("refresh", "points", "--max-drift", "inf")
    assert box.json("show", "points")["definition"]["max_drift"] == "inf"
    reload(box, np.multiply(GROUPS, 4 * 3.4 * 4))
    assert box.db.refresh("points").rows == 10


def test_run_judges_drift_only_if_asked(box):
    box.fit(GROUPS, 3)
    reload(box, np.multiply(GROUPS, 10))
    box.run(k=3, scale="none", max_drift=11)
    reload(box, np.multiply(GROUPS, 200))
    assert (
        "--max-drift 11"
        in box.cli(
            "run", "--table", box.ref("points"), "--cols", "a", "--k", 3, "--scale", "none", code=4
        ).stderr
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "cosine"}, {"weight": "w", "scale": "robust", "missing": "mean"}, {"k": 1}],
    ids=str,
)
def test_the_same_rows_in_another_order_change_no_bit(box, way, options):
    values = np.column_stack(
        [blobs(200, 2, 3, seed=1, spread=3) + np.array([0, 1e6]), np.arange(200) % 3 + 0.1]
    )
    box.points(values[:, :2], w=values[:, 2].tolist())
    box.run("points", "a,b", **{"k": 3, "init": "first", **options})
    nights, before = Nights(box, way), stored(box)
    order = np.random.default_rng(0).permutation(200)
    reload(box, values[order], order)
    assert (nights.refresh().moved_rows, stored(box)) == (0, before)
    assert (box.db.refresh("points").moved_rows, stored(box)) == (0, before)


@pytest.mark.engines("postgresql", "mssql", reason="a refresh cannot be a procedure")
def test_the_procedure_and_the_command_take_turns_as_the_scaling_changes(box):
    values = blobs(150, 2, 3, seed=2, spread=3) + 20
    centers = np.array(centers_of(box.fit(values, 3, scale="zscore", init="first")))
    procedure, command = Nights(box, "procedure"), Nights(box, "command")
    for nights in (procedure, command, procedure, procedure, command):
        reload(box, values := values * [1.1, 0.97])
        expected = lloyd(values / values.std(axis=0), centers / values.std(axis=0))
        assert nights.refresh().sse == pytest.approx(expected.sse)
        assert box.labels() == list(expected.labels + 1)
        centers = expected.centers * values.std(axis=0)


@pytest.mark.parametrize("keep_scaling", [False, True])
def test_descriptions_are_true_of_todays_rows(box, way, keep_scaling):
    """The middle cluster stays where it is, and goes from above the mean to below it."""
    box.fit([1] * 12 + [10] * 4 + [20] * 3, 3, scale="zscore", max_drift="inf")
    assert box.db.show("points").clusters[1].description == "fairly high a"
    reload(box, [1] * 4 + [10] * 4 + [20] * 14)
    if way == "procedure":
        box.db.install(model="points", keep_scaling=keep_scaling)
        call(box, "points")
    else:
        box.db.refresh("points", keep_scaling=keep_scaling)
    assert box.db.show("points").clusters[1].description == "fairly low a"
    assert box.read("points_centroids", "cluster_id, description")[1] == (2, "fairly low a")
    unit = np.std(
        [1] * 12 + [10] * 4 + [20] * 3 if keep_scaling else [1] * 4 + [10] * 4 + [20] * 14
    )
    assert box.db.predict("points", "a=11").distance == pytest.approx(1 / unit)


def test_the_options_of_scaling_exclude_each_other(box, tmp_path):
    box.fit(GROUPS, 3, scale="zscore")
    with pytest.raises(InputError, match="not both"):
        box.db.refresh("points", rescale=True, keep_scaling=True)
    file = tmp_path / "job.toml"
    file.write_text(
        f'keep-scaling = true\n[models.points]\ntable = "{box.ref("points")}"\ncols = "a"\nk = 3\nmax_drift = inf'
    )
    reload(box, np.multiply(GROUPS, 1.1))
    (kept,), (scaled,) = box.db.job(file), box.db.job(file, rescale=True)
    assert kept.result.sse == pytest.approx(scaled.result.sse * 1.1**2)


def test_a_model_whose_scaling_is_of_a_long_gone_night_passes_on_unchanged_rows(box, way):
    box.fit(GROUPS, 3, scale="zscore")
    reload(box, np.multiply(GROUPS, 50))
    box.db.refresh("points", keep_scaling=True, force=True)
    nights, before = Nights(box, way), published(box)["points_clusters"]
    assert nights.refresh().moved_rows == 0
    assert published(box)["points_clusters"] != before
    assert box.db.refresh("points").moved_rows == nights.refresh().moved_rows == 0


@pytest.mark.parametrize(
    ("fitted", "given"),
    [("INTEGER", "FLOAT"), ("DECIMAL(5, 1)", "DECIMAL(9, 3)"), ("FLOAT", "INTEGER")],
)
def test_a_category_of_numbers_does_not_depend_on_their_type(box, fitted, given):
    for name, kind in (("points", fitted), ("fresh", given)):
        box.create(name, {"id": "INTEGER", "g": kind}, [(0, 1), (1, 2), (2, 2)])
    box.run(cols="g", k=2, categorical="g", init="first")
    assert box.db.predict("points", table=box.ref("fresh"), output="scored").unseen == {}
    assert box.labels("scored") == box.labels()
