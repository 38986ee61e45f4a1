"""What choose-k recommends, `--k auto`, and what they refuse."""

import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from kmeans_sql import InputError
from kmeans_sql.choose_k import compare, picks
from kmeans_sql.choose_k.gap import Gap
from kmeans_sql.results import METHODS

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
QUICK = {"init": "hierarchical"}


def around(centers, each=25):
    noise = np.random.default_rng(0).normal(size=(each * len(centers), 2))
    return np.repeat(centers, each, axis=0) + noise


FOUR = around([[0, 0], [12, 1], [1, 11], [13, 12]])
EVEN = np.random.default_rng(1).random((200, 2))


def choose(box, values, k=None, **options):
    return box.db.choose_k(box.ref("points"), box.points(values), k, **options)


def test_every_method_finds_four_blobs(box):
    choice = choose(box, FOUR, "2-6", **QUICK)
    assert choice.picks == dict.fromkeys(METHODS, 4)
    assert (choice.recommended_k, choice.has_clusters) == (4, True)
    assert "9 of 9 methods" in choice.reason and "well separated" in choice.reason


@pytest.mark.parametrize("k", ["4-5", range(3, 5), [2, 4, 6]])
def test_a_bend_is_found_anywhere_in_the_range(box, k):
    choice = choose(box, FOUR, k, method="Elbow,cv", **QUICK)
    assert (choice.picks, choice.recommended_k) == ({"elbow": 4, "cv": 4}, 4)
    assert choice.has_clusters is None and choice.scores[0].silhouette is None


@pytest.mark.parametrize("shape", ["even", "normal", "slanted"])
def test_no_clusters(box, shape):
    normal = np.random.default_rng(2).normal(size=(200, 2))
    values = {"even": EVEN, "normal": normal, "slanted": normal @ [[1, 1], [0, 0.2]]}[shape]
    choice = choose(box, values, "1-4", method="gap,silhouette", **QUICK)
    assert (choice.has_clusters, choice.picks["gap"], choice.recommended_k) == (False, 1, 1)
    assert "no clusters" in choice.reason


def test_one_cluster_alone_gives_no_verdict(box):
    choice = choose(box, FOUR, 1, **QUICK)
    assert (choice.recommended_k, choice.has_clusters) == (1, None)


def test_the_end_of_the_range_is_pointed_out(box):
    how = {"method": "silhouette,gap", **QUICK}
    assert "wider --k" in choose(box, FOUR, "2-4", **how).notes[0]
    assert not box.db.choose_k(box.ref("points"), "a,b", "2-5", **how).notes


def test_auto_stores_the_k_that_it_finds(box, monkeypatch):
    monkeypatch.setattr(compare, "DEFAULT_ENDS", (3, 6))
    result = box.fit(FOUR, "auto", **QUICK)
    assert (result.k, result.fitted.definition.k, result.warnings) == (4, 4, ())
    assert result.sse == approx(
        box.run("points", "a,b", 4, scale="none", no_write=True, **QUICK).sse
    )
    assert box.db.refresh("points").k == 4


def test_auto_warns_of_no_clusters(box, monkeypatch):
    monkeypatch.setattr(compare, "DEFAULT_ENDS", (4,))
    result = box.fit(EVEN, "auto", no_write=True, **QUICK)
    (warning,) = result.warnings
    assert "no clusters" in warning and f"k = {result.k}" in warning


def test_k_stops_at_the_distinct_points(box):
    choice = choose(box, [1, 5, 9, None] * 6, "2-10", **QUICK)
    assert [score.k for score in choice.scores] == [2, 3]
    assert (choice.recommended_k, choice.rows, choice.skipped_rows) == (3, 18, 6)
    assert choice.picks["gap"] == 3
    assert "stops at 3" in choice.notes[0]
    assert json.loads(json.dumps(choice.to_dict(), allow_nan=False))["scores"][1]["silhouette"] == 1
    with pytest.raises(InputError, match="only 3 distinct"):
        box.db.choose_k(box.ref("points"), "a", "4-6")


def test_mixed_and_constant_columns(box):
    rows = [[i, i % 2 * 10 + i / 100, "xy"[i % 2], 7] for i in range(30)]
    box.create("t", {"id": "INTEGER", "margin %": "FLOAT", "order": "TEXT", "c": "INTEGER"}, rows)
    choice = box.db.choose_k(box.ref("t"), "margin %,order,c", "2-3", categorical="order", **QUICK)
    assert choice.recommended_k == 2


@pytest.mark.full_search
def test_row_order_changes_nothing(box):
    first, second = (
        box.db.choose_k(box.ref(name), box.points(values, name), "2-3", **QUICK)
        for name, values in [("p", EVEN[:50]), ("q", EVEN[49::-1])]
    )
    for ours, theirs in zip(first.scores, second.scores, strict=True):
        assert vars(ours) == approx(vars(theirs))


def test_a_fit_that_did_not_converge_is_reported(box):
    choice = choose(box, EVEN, 3, method="bic", init="first", max_iter=1)
    assert "k = 3 did not converge" in choice.warnings[0]


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"k": k}, "--k takes a range")
            for k in ["5-2", "0-3", "2-", "x", "2-900", "1-51", [], 2.5]
        ),
        ({"method": "vote"}, "--method takes some of elbow"),
        ({"labels": "a,b"}, "takes no --labels"),
        ({"plot": "k.gif"}, "png"),
    ],
)
def test_bad_options(box, options, message):
    with pytest.raises(InputError, match=message):
        choose(box, [1, 2, 3], **options)


@pytest.mark.engines("duckdb")
def test_command_line_on_a_file(box, tmp_path):
    np.savetxt(tmp_path / "four.csv", FOUR, delimiter=",", header="a,b", comments="")
    command = [
        "choose-k",
        "--file",
        tmp_path / "four.csv",
        "--cols",
        "a,b",
        "--k",
        "3-5",
        "--init",
        "hierarchical",
    ]
    text = box.cli(*command, "--plot", tmp_path / "k.svg").stdout
    assert [line.count("*") for line in text.splitlines()[:4]] == [0, 0, 9, 0]
    assert "Recommended: k = 4." in text and "<svg" in (tmp_path / "k.svg").read_text()
    printed = box.json(*command, "--method", "davies-bouldin")
    assert (printed["recommended_k"], printed["picks"]) == (4, {"davies_bouldin": 4})


@pytest.mark.engines("duckdb")
def test_the_example(engine_name, capsys):
    runpy.run_path(str(ROOT / "examples" / "choose_k_blobs.py"))
    printed = capsys.readouterr().out
    assert "Recommended: k = 4." in printed and "100 points around [11, 12]" in printed


def test_the_gap_rule_passes_an_early_dip_and_stops_at_a_plateau():
    values = {2: 0.6, 3: 0.5, 4: 1.2, 5: 1.24, 6: 1.35}
    assert picks.widest_gap({k: Gap(v, 0.05) for k, v in values.items()}, list(values)) == 4


def test_picks_of_the_last_k_do_not_outvote_the_rest():
    votes = {"elbow": 3, "silhouette": 3, "aic": 6, "bic": 6, "calinski_harabasz": 6}
    assert picks.recommend(votes, range(2, 7), {}, True)[0] == 3


@pytest.mark.slow
@pytest.mark.full_search
@pytest.mark.engines("duckdb")
def test_northwind_reaches_the_best_known_fits(box):
    box.db.demo()
    choice = box.db.choose_k("PERFIL", "QTD_PEDIDOS,QTD_GASTA", "2-5")
    assert [s.sse for s in choice.scores] == approx([73.84292, 26.114805, 13.594047, 9.975535])
    assert [s.silhouette for s in choice.scores] == approx(
        [0.755381, 0.571904, 0.545984, 0.55435], abs=1e-6
    )


if DATA.exists():

    @pytest.mark.engines("duckdb")
    @pytest.mark.parametrize(
        ("name", "k", "expected"), [("small/ruspini", "2-7", 4), ("sipu/s1", "2-25", 15)]
    )
    def test_published_data(box, name, k, expected):
        with (DATA / f"{name}.csv").open() as file:
            values = [[row["x"], row["y"]] for row in csv.DictReader(file)]
        choice = choose(box, values, k, scale="none", **QUICK)
        assert (
            choice.recommended_k == choice.picks["silhouette"] == choice.picks["elbow"] == expected
        )


@pytest.mark.engines("duckdb")
def test_one_value_in_nearly_every_row(box):
    box.sql("CREATE TABLE {t} AS SELECT greatest(i - 99997, 0) AS a FROM range(100000) r(i)")
    choice = box.db.choose_k("t", "a", "2-5", **QUICK)
    assert ([score.k for score in choice.scores], choice.sampled_points) == ([2, 3], None)
