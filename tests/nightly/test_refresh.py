import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql import InputError
from tests.nightly.helpers import GROUPS, LABELS, listed_moves, published, reload, statuses
from tests.support.reference import blobs, lloyd
from tests.support.sandbox import centers_of, sizes_of


@pytest.mark.parametrize("keep_scaling", [False, True])
def test_it_is_lloyd_from_the_stored_centres(box, keep_scaling):
    before = blobs(300, 2, 4, seed=1, spread=3) * [1, 50]
    first = box.fit(before, 4, scale="zscore", labels="w,x,y,z", order_by="a")
    old = np.array(box.labels())
    after = before + np.random.default_rng(2).normal(0.5, 1, before.shape) * [3, 20]
    reload(box, after)
    result = box.db.refresh("POINTS", keep_scaling=keep_scaling)
    deviation = (before if keep_scaling else after).std(axis=0)
    start = np.array(centers_of(first)) / deviation
    expected = lloyd(after / deviation, start)
    assert box.labels() == list(expected.labels + 1)
    assert np.allclose(centers_of(result), expected.centers * deviation)
    assert result.sse == pytest.approx(expected.sse)
    assert [cluster.label for cluster in result.clusters] == list("wxyz")
    assert np.allclose(
        list(result.drift.values()), np.linalg.norm(expected.centers - start, axis=1)
    )
    assert result.moved_rows == (old != expected.labels + 1).sum() > 0
    run = box.db.runs("points")[0]
    assert (run.command, run.moved_rows, run.fitted_rows) == ("refresh", result.moved_rows, 300)
    assert [(c.size, c.drift) for c in run.clusters] == [
        (c.size, result.drift[c.id]) for c in result.clusters
    ]


def test_rescale_starts_from_the_same_centres_in_new_units(box):
    before = blobs(200, 2, 3, seed=3, spread=3)
    first = box.fit(before, 3, scale="zscore")
    reload(box, after := before * [1.5, 0.8])
    box.db.refresh("points", rescale=True)
    deviation = after.std(axis=0)
    assert box.labels() == list(lloyd(after / deviation, centers_of(first) / deviation).labels + 1)


def test_moves_list_who_moved_came_and_went(box):
    box.fit([*GROUPS, None], 3)
    values = [11, None, 2, 3, 10, 11, 12, 100, 101, 1, 99, None]
    reload(box, values, [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12])
    result = box.json("refresh", "points")
    assert [result[f"{kind}_rows"] for kind in ("moved", "new", "gone")] == [1, 2, 2]
    moves = [(0, 1, 2), (1, 1, None), (7, 2, None), (10, None, 1), (11, None, 3)]
    assert box.columns("points_moves") == [
        "id",
        "from_cluster_id",
        "to_cluster_id",
        "version",
        "as_of",
    ]
    assert listed_moves(box) == moves
    assert "0 moved, 0 new, 0 gone" in box.cli("refresh", "points").stdout
    assert listed_moves(box) == moves


def test_moves_agree_with_a_comparison_of_the_two_tables(box):
    box.fit(GROUPS, 2)
    box.db.refresh("points")
    rows = st.dictionaries(st.integers(0, 12), st.none() | st.integers(0, 100), max_size=12)

    @settings(max_examples=8)
    @given(rows)
    def check(table):
        table = {**table, 20: 0, 21: 100}
        before = dict(box.read("points_clusters", "id, cluster_id"))
        listed = listed_moves(box)
        reload(box, table.values(), table)
        result = box.db.refresh("points", force=True)
        after = dict(box.read("points_clusters", "id, cluster_id"))
        moves = [(i, before.get(i), after.get(i)) for i in sorted({*before, *after})]
        moves = [move for move in moves if move[1] != move[2]]
        assert listed_moves(box) == (moves or listed)
        assert result.moved_rows + result.new_rows + result.gone_rows == len(moves)

    check()


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    ("kind", "first", "step"),
    [
        ("TINYINT", -128, 1),
        ("BIGINT", 2**63 - 250, 1),
        ("UBIGINT", 2**64 - 250, 1),
        ("INTEGER", -9999, 1000),
    ],
)
def test_dense_and_sparse_keys_give_the_same_moves(box, kind, first, step):
    def rows(places, shift):
        return [
            (first + step * i, None if (i + shift) % 17 == 0 else (i + shift) // 9 % 2 * 10.0)
            for i in places
        ]

    old, new = rows(range(230), 0), rows(range(20, 250), 2)
    box.create("points", {"id": kind, "a": "FLOAT"}, old)
    box.run(k=2)
    reload(box, [a for _, a in new], [i for i, _ in new])
    box.db.refresh("points")
    before, after = ({i: a // 10 + 1 for i, a in side if a is not None} for side in (old, new))
    moves = [(i, before.get(i), after.get(i)) for i in sorted({*before, *after})]
    assert listed_moves(box) == [move for move in moves if move[1] != move[2]]
    assert box.db.engine.table_columns(box.table("points_moves"))[0].type == kind


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "manhattan"},
        {"metric": "cosine"},
        {"center": "medoid"},
        {"tol": 0.3},
        {"weight": "w", "log": "b", "scale": "robust", "missing": "mean"},
    ],
    ids=str,
)
def test_unchanged_rows_keep_their_clusters(box, options):
    values = np.random.default_rng(4).random((60, 2)).tolist()
    cols = box.points([*values, [None, 1]], w=[1.0 + i % 3 for i in range(61)])
    box.run("points", cols, 4, init="first", **options)
    labels = box.labels()
    for rescale in (False, True):
        result = box.db.refresh("points", rescale=rescale)
        assert (result.moved_rows, result.new_rows, result.gone_rows) == (0, 0, 0)
        assert box.labels() == labels
    assert listed_moves(box) == []


def test_a_tie_goes_the_same_way_in_refresh_and_predict(box):
    box.fit([0, 2, 6], centers="4;0")
    assert sizes_of(box.db.refresh("points")) == [1, 2]
    assert box.db.predict("points", {"a": 2}).cluster_id == 2


def test_it_says_when_a_fresh_fit_would_be_clearly_better(box):
    noise = np.random.default_rng(5).normal(size=90)
    box.fit(np.repeat([0, 20, 100], 30) + noise, 3)
    assert box.db.refresh("points").warnings == ()
    reload(box, [*noise[:20], *(noise[20:40] + 20), *(noise[40:65] + 200), *(noise[65:] + 500)])
    result = box.db.refresh("points", max_drift="inf")
    fresh = box.run(k=3, scale="none", no_write=True)
    assert result.fresh_fit_gain == pytest.approx(1 - fresh.sse / result.sse, abs=0.01)
    assert "fresh fit" in result.warnings[0]


def test_odd_names_and_a_key_of_two_columns(box):
    columns = {"from_cluster_id": "INTEGER", 'a"b]': "VARCHAR(9)", "distance": "FLOAT"}
    box.create("order", columns, [(i % 2, f"n'{i // 2}", float(v)) for i, v in enumerate(GROUPS)])
    box.run("order", ["distance"], 3, key=list(columns)[:2])
    box.sql("UPDATE {order} SET distance = 12 WHERE distance = 1")
    assert box.db.refresh("order").moved_rows == 1
    assert listed_moves(box, "order_moves") == [(1, "n'0", 1, 2)]
    assert box.columns("order_moves")[0] == "source_from_cluster_id"


def test_a_query_with_a_filter_and_a_huge_key(box):
    rows = [(2**53 + i, float(v)) for i, v in enumerate(GROUPS)]
    box.create("points", {"id": "BIGINT", "a": "FLOAT"}, rows)
    box.db.run(None, "a", 2, query=f"SELECT * FROM {box['points']}", where="a < 50", model="q")
    box.sql("UPDATE {points} SET a = 12 WHERE a = 1")
    assert box.db.refresh("q").rows == 8
    assert listed_moves(box, "q_moves") == [(2**53 + 1, 1, 2)]


@pytest.mark.parametrize("key", [None, "id"])
def test_without_a_unique_key_it_refreshes_and_says_so(box, key):
    box.points([])
    reload(box, GROUPS, [1] * 10)
    box.run(k=3, key=key)
    result = box.db.refresh("points")
    assert (result.rows, result.moved_rows) == (10, None)
    assert "--key" in result.warnings[0]
    assert "points_moves" not in box.tables()
    with pytest.raises(InputError, match="--max-moved needs a unique key"):
        box.db.refresh("points", max_moved=0.1)
    with pytest.raises(InputError, match="--max-moved needs a unique key"):
        box.run(k=3, key=key, max_moved=0.1, model="other")
    columns = box.columns("points_clusters")
    reload(box, GROUPS)
    assert box.db.refresh("points").moved_rows is None
    assert box.columns("points_clusters") == columns


def test_a_new_category_is_counted_until_it_is_learnt(box):
    rows = [(i, float(v), "ab"[i % 2]) for i, v in enumerate(GROUPS)]
    box.create("points", {"id": "INTEGER", "a": "FLOAT", "kind": "VARCHAR(9)"}, rows)
    box.run(cols="a,kind", k=3, categorical="kind", scale="none")
    box.sql("UPDATE {points} SET kind = 'new' WHERE id > 7")
    assert box.db.refresh("points").unseen == {"kind": 2}
    learnt = box.db.refresh("points", rescale=True)
    assert (learnt.unseen, learnt.clusters[2].center["kind"]) == ({}, "new")


def test_a_later_run_keeps_the_moves_true(box):
    box.fit(GROUPS, 3, labels=LABELS)
    box.db.refresh("points")
    reload(box, [11, *GROUPS[1:]])
    box.run(k=3, scale="none")
    assert listed_moves(box) == [(0, 1, 2)]
    with pytest.raises(InputError, match="in use.*--k from 3 to 2"):
        box.run(k=2, scale="none")
    box.run(k=2, scale="none", replace=True)
    assert listed_moves(box) == []


def test_the_users_own_table_of_moves_is_not_overwritten(box):
    box.fit(GROUPS, 3)
    box.create("points_moves", {"mine": "INTEGER"}, [[7]])
    before = published(box)
    with pytest.raises(InputError, match="did not write it"):
        box.db.refresh("points")
    assert published(box) == before
    assert statuses(box) == ["succeeded", "failed"]


def test_a_dropped_output_is_written_again(box):
    box.fit(GROUPS, 3)
    box.sql("DROP TABLE {points_clusters}")
    assert box.db.refresh("points").moved_rows is None
    assert box.labels() == [1] * 4 + [2] * 4 + [3] * 2


def test_an_unknown_model_creates_nothing(box):
    with pytest.raises(InputError, match="no model point"):
        box.db.refresh("point")
    assert box.tables() == set()
    box.fit(GROUPS, 3)
    with pytest.raises(InputError, match="Did you mean points"):
        box.db.refresh("point")
