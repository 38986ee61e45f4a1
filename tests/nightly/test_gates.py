import pytest

from kmeans_sql import GateError, InputError
from tests.nightly.helpers import GROUPS, LABELS, published, reload, statuses

ONE_MOVED = [11, *GROUPS[1:]]


@pytest.mark.parametrize(
    ("values", "ids", "gates", "reason"),
    [
        (GROUPS[3:], range(3, 10), {}, "fell by 30.0%, from 10 to 7"),
        ([None] * 3 + GROUPS[3:], None, {}, "--max-shrink 0.2"),
        (GROUPS[:9], None, {"max_shrink": 0}, "--max-shrink 0"),
        (ONE_MOVED, None, {"max_moved": 0.09}, "1 of 10"),
        (ONE_MOVED + GROUPS, None, {"max_moved": 0.09}, "1 of 10"),
        (GROUPS, None, {"min_rows": 11}, "--min-rows 11"),
        (GROUPS, None, {"min_cluster_size": 3}, "cluster 3 has a size of 2"),
        (GROUPS * 2, [*range(10)] * 2, {}, "id is NULL or repeated"),
        (GROUPS, [None, *range(1, 10)], {}, "id is NULL or repeated"),
        ([*GROUPS[:8], -20, -21], None, {}, "changed places"),
    ],
)
def test_a_refused_refresh_publishes_nothing_until_forced(box, values, ids, gates, reason):
    box.fit(GROUPS, 3, labels=LABELS)
    before = published(box)
    reload(box, values, ids)
    with pytest.raises(GateError, match=reason):
        box.db.refresh("points", **gates)
    assert published(box) == before
    run = box.db.runs("points")[0]
    assert run.status == "refused"
    assert reason in run.message
    box.db.refresh("points", **gates, force=True)
    assert box.columns("points_clusters")[0] == "id"
    assert len(box.labels()) == len(values)


def test_a_result_at_the_limits_passes(box):
    box.fit(GROUPS, 3)
    reload(box, [11, 3, 10, 11, 12, 13, 100, 101], range(2, 10))
    result = box.db.refresh("points", max_moved=0.125, min_rows=8, min_cluster_size=1)
    assert (result.rows, result.moved_rows) == (8, 1)


def test_gates_are_stored_and_force_skips_them_once(box):
    box.fit(GROUPS, 3, min_cluster_size=2)
    box.db.refresh("points", max_moved=0)
    reload(box, ONE_MOVED)
    assert "--max-moved" in box.cli("refresh", "points", code=4).stderr
    box.cli("refresh", "points", "--force")
    reload(box, GROUPS[:9])
    with pytest.raises(GateError, match="--min-cluster-size 2.*--max-moved 0"):
        box.db.refresh("points")
    box.db.refresh("points", max_moved=1, min_cluster_size=0)
    assert statuses(box) == ["succeeded"] * 2 + ["refused", "succeeded"] * 2


def test_a_refresh_that_does_not_converge_is_refused(box):
    box.fit([0, 0, 2, 2], centers="0;2", max_iter=1)
    reload(box, [0, 2, 3, 10])
    with pytest.raises(GateError, match="did not converge"):
        box.db.refresh("points")
    assert not box.db.refresh("points", force=True).converged


def test_run_has_only_the_gates_that_it_is_given(box):
    box.points(GROUPS)
    for no_write in (True, False):
        with pytest.raises(GateError, match="--min-rows"):
            box.run(k=3, min_rows=11, no_write=no_write)
    assert "points_clusters" not in box.tables()
    assert statuses(box) == ["refused"]
    box.run(k=3)
    reload(box, [0, 1, 10, 11, 100], [0, 1, 4, 5, 8])
    with pytest.raises(GateError, match="--max-shrink"):
        box.run(k=3, max_shrink=0.4)
    box.run(k=3, max_moved=0.1)
    reload(box, [0, 11, 10, 11, 100], [0, 1, 4, 5, 8])
    with pytest.raises(GateError, match="1 of 5"):
        box.run(k=3)
    assert box.run(k=3, force=True).tables.keys() == {"clusters", "centroids", "history"}


@pytest.mark.parametrize("values", [[], [None] * 10, [5] * 10])
def test_an_empty_source_is_never_published(box, values):
    box.fit(GROUPS, 3)
    before = published(box)
    reload(box, values)
    with pytest.raises(GateError, match="empty"):
        box.db.refresh("points")
    with pytest.raises(InputError, match="empty"):
        box.db.refresh("points", force=True)
    assert published(box) == before


def rebuild(box, columns):
    box.sql("DROP TABLE {points}")
    if columns:
        rows = [{"id": i, "a": value, "note": 1} for i, value in enumerate(GROUPS)]
        cell = lambda row, name: str(row[name]) if "CHAR" in columns[name] else row[name]  # noqa: E731
        box.create("points", columns, [[cell(row, name) for name in columns] for row in rows])


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({}, "no table points"),
        ({"id": "INTEGER", "note": "FLOAT"}, "column a is no longer"),
        ({"a": "FLOAT", "note": "FLOAT"}, "column id is no longer"),
        ({"id": "INTEGER", "a": "FLOAT"}, "column note is no longer"),
        ({"id": "INTEGER", "a": "VARCHAR(9)", "note": "FLOAT"}, "a has changed from"),
        ({"id": "INTEGER", "a": "INTEGER", "note": "FLOAT"}, "a has changed from"),
        ({"id": "VARCHAR(9)", "a": "FLOAT", "note": "FLOAT"}, "id has changed from"),
    ],
)
def test_a_changed_table_leaves_yesterdays_result_whole(box, columns, reason):
    box.points(GROUPS, note=[1.0] * 10)
    box.run(k=3, keep="*")
    before = published(box)
    rebuild(box, columns)
    with pytest.raises(InputError, match=reason):
        box.db.refresh("points", force=True)
    assert published(box) == before
    assert reason in box.db.runs("points")[0].message


def test_a_wider_type_and_another_order_of_columns_are_accepted(box):
    box.fit(GROUPS, 3)
    rebuild(box, {"note": "FLOAT", "a": "DECIMAL(20, 4)", "id": "BIGINT"})
    assert box.db.refresh("points").moved_rows == 0
