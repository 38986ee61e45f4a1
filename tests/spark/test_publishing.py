"""What stands in for a transaction on Spark: staged tables, the ledger and locks."""

import re

import pytest

from kmeans_sql import BusyError, DatabaseError, InputError
from kmeans_sql.backends.spark import transaction
from kmeans_sql.store.models import model_lock
from tests.support.servers import wait_until

pytestmark = pytest.mark.engines("spark")


def run(box, centers="1;9", **options):
    return box.run(centers=centers, scale="none", **options)


def state(box):
    return box.labels(), box.read("points_centroids"), box.read("kmeans_centers", order="1, 2")


def leftovers(box):
    return {name for name in box.tables() if re.match("kmeans_(new|old|lock)_", name)}


def break_after(monkeypatch, engine, pattern, error, for_good=False):
    """Raise once a matching statement has run. `for_good` fails all that follow, as a kill does."""
    send, broken = engine._send, []

    def failing(sql):
        if broken and for_good:
            raise error
        rows = send(sql)
        if not broken and re.match(pattern, sql, re.DOTALL):
            broken.append(sql)
            raise error
        return rows

    monkeypatch.setattr(engine, "_send", failing)


LAST_RENAME = r"ALTER TABLE \S*kmeans_new\S* RENAME TO `points_centroids`"
COMMIT = r"INSERT INTO \S*kmeans_ledger.*succeeded"


def test_a_failure_at_any_step_leaves_the_earlier_result(box, monkeypatch):
    box.points([1, 2, 9, 20])
    run(box)
    before = state(box)
    for step, error, raised in [
        (r"CREATE TABLE \S*kmeans_new", OSError("disk full"), DatabaseError),
        (r"ALTER TABLE .* RENAME TO `kmeans_old", KeyboardInterrupt(), KeyboardInterrupt),
        (LAST_RENAME, OSError("disk full"), DatabaseError),
    ]:
        with monkeypatch.context() as patch, pytest.raises(raised):
            break_after(patch, box.db.engine, step, error)
            run(box, "1;9;20")
        assert (state(box), leftovers(box)) == (before, set())
    statuses = box.read("kmeans_runs", "status, started_at", "2")
    assert [row[0] for row in statuses] == ["succeeded", "failed", "interrupted", "failed"]


def test_a_failed_first_run_leaves_no_table(box, monkeypatch):
    box.points([1, 2, 9])
    break_after(monkeypatch, box.db.engine, LAST_RENAME, OSError("disk full"))
    with pytest.raises(DatabaseError, match="disk full"):
        run(box)
    assert {name for name in box.tables() if not name.startswith("kmeans_")} == {"points"}


@pytest.mark.parametrize(("step", "k"), [(LAST_RENAME, 2), (COMMIT, 3)], ids=["before", "after"])
def test_the_next_run_settles_a_kill_around_the_commit(box, monkeypatch, step, k):
    box.points([1, 2, 9, 20])
    run(box)
    with box.second() as killed, pytest.raises(DatabaseError):
        break_after(monkeypatch, killed.db.engine, step, OSError("killed"), for_good=True)
        run(killed, "1;9;20")
    with pytest.raises(BusyError):
        run(box)
    monkeypatch.setattr(transaction, "LEASE_SECONDS", 1)
    with box.db.engine.transaction():
        assert box.db.engine.lock(box.table("").schema, model_lock("points"))
    labels, centroids, centers = state(box)
    assert (len(set(labels)), len(centroids), len(centers)) == (k, k, k)
    assert leftovers(box) == set()


def test_a_lock_is_renewed_and_a_holder_that_lost_it_does_not_commit(box, monkeypatch):
    monkeypatch.setattr(transaction, "LEASE_SECONDS", 3)
    engine = box.db.engine
    with pytest.raises(BusyError, match="took the model over"), engine.transaction():
        engine.lock(box.table("").schema, "name")
        (view,) = leftovers(box)
        first = box.read(view)
        wait_until(lambda: box.read(view) > first)
        engine.create_table(box.table("late"), "SELECT 1 AS a")
        box.sql(f"DROP VIEW {{{view}}}")
    assert box.tables() == set()


def test_runs_of_two_models_keep_each_others_bookkeeping(box, monkeypatch):
    box.points([1, 2, 9])
    engine, commit = box.db.engine, box.db.engine._commit

    def interleaved():
        if any(name.startswith("kmeans_new") for name in box.tables()):
            with box.second() as other:
                run(other, model="other")
        commit()

    monkeypatch.setattr(engine, "_commit", interleaved)
    run(box)
    assert box.read("kmeans_models", "model") == [("other",), ("points",)]


def test_a_view_survives_a_rerun_or_stops_it(box):
    box.points([1, 2, 9], note=[1, 2, 3])
    run(box, keep="note")
    box.sql("CREATE VIEW {top} AS SELECT id, note FROM {points_clusters} WHERE cluster_id = 2")
    box.sql("INSERT INTO {points} VALUES (3, 10, 4)")
    run(box, keep="note")
    with pytest.raises(InputError, match=r"view.*top"):
        run(box)
    assert box.read("top") == [(2, 3), (3, 4)]


def test_rows_added_during_a_run_are_not_mixed_in(box):
    box.points([1, 2, 9])

    def add_once(target):
        def add(message):
            if message.startswith("Iteration"):
                box.db.engine.progress = lambda message: None
                target.sql("INSERT INTO {points} VALUES (3, 10)")

        box.db.engine.progress = add

    with box.second() as other:
        add_once(other)
        assert run(box).rows == 3
    assert run(box, no_write=True).rows == 4
    add_once(box)
    with pytest.raises(BusyError, match="changed"):
        run(box)
    assert box.labels() == [1, 1, 2]


def test_only_a_version_that_the_ledger_committed_is_history(box, monkeypatch):
    box.points([1, 2, 9, 20])
    run(box, as_of="2024-03-01")
    before = box.read("points_clusters", "id, cluster_id, cluster_label")
    with box.second() as killed, pytest.raises(DatabaseError):
        break_after(monkeypatch, killed.db.engine, LAST_RENAME, OSError("killed"), for_good=True)
        run(killed, "1;9;20", as_of="2024-03-02")
    with pytest.raises(BusyError):
        box.db.members("points", "2024-03-02")
    monkeypatch.setattr(transaction, "LEASE_SECONDS", 0.001)
    monkeypatch.setattr(transaction.Lock, "_renew", lambda lock: None)
    assert box.db.members("points", "2024-03-02", output="members").version == 1
    assert (box.read("members"), leftovers(box)) == (before, set())
