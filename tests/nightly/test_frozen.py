"""Frozen nights, and writing only the rows that differ."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql import InputError
from tests.nightly.helpers import GROUPS, LABELS, Nights, published, reload
from tests.support.reference import blobs

in_place = pytest.mark.not_on("spark", reason="its tables are rewritten whole")


def model_rows(box):
    return box.read("kmeans_centers", order="2, 3"), box.read("kmeans_models", "features")


def assert_as_predicted(box):
    """The clusters table holds what scoring every row anew gives."""
    columns = box.columns("points_clusters")
    box.db.predict("points", table=box.ref("points"), output="scored")
    listed = ", ".join(map(box.dialect.quote, columns))
    expected = [
        (*row[:-1], pytest.approx(row[-1], abs=1e-12)) for row in box.read("scored", listed)
    ]
    assert box.read("points_clusters") == expected


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_frozen_night_assigns_rows_to_the_stored_centres(box, way, weight):
    values = blobs(120, 2, 3, seed=2, spread=4) + 20
    cols = box.points(values, w=[1.0, 2.0] * 60)
    fitted = box.run(cols=cols, k=3, init="first", weight=weight)
    nights, before = Nights(box, way), model_rows(box)
    earlier = box.labels()
    weights = np.array([1.0, 2.0] * 60)
    scale = np.sqrt(np.cov(values.T, aweights=weights if weight else None, bias=True).diagonal())
    values[::5] = values[::-1][::5] + 0.5
    reload(box, np.c_[values, weights])
    run = nights.refresh(frozen=True)
    centers = np.array([list(cluster.center.values()) for cluster in fitted.clusters])
    distances = np.linalg.norm((values[:, None] - centers) / scale, axis=2)
    assert box.labels() == list(distances.argmin(1) + 1)
    assert [d for _, d in box.read("points_clusters", "id, distance")] == pytest.approx(
        distances.min(1)
    )
    assert run.sse == pytest.approx((distances.min(1) ** 2 * (weights if weight else 1)).sum())
    assert run.moved_rows == np.sum(np.array(earlier) != box.labels()) > 0
    assert (run.iterations, model_rows(box)) == (0, before)
    assert box.read("points_centroids", "cluster_id, row_count") == [
        (c.id, c.size) for c in run.clusters
    ]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.multiply(GROUPS, 100), "typical size of a"),
        (GROUPS[:5], "--max-shrink"),
        ([0, 1, 2, 3, 3, 4, 5, 4, 100, 101], "Prata.* attracts 0"),
        ([], "is empty"),
        ([None] * 10, "is empty"),
    ],
    ids=["unit", "shrink", "emptied", "no rows", "no values"],
)
def test_the_gates_apply(box, way, values, reason):
    box.fit(GROUPS, centers="1;11;100", labels=LABELS)
    nights = Nights(box, way)
    reload(box, values)
    nights.refused(reason, frozen=True)


@pytest.mark.parametrize(
    ("options", "value", "reason"),
    [
        ({"log": "a"}, -1, "under --log"),
        ({"missing": "error"}, None, "--missing error"),
        ({}, 1e200, "beyond"),
    ],
)
def test_a_value_that_a_fit_refuses_is_refused(box, way, options, value, reason):
    box.fit(GROUPS, 3, init="first", **options)
    nights = Nights(box, way)
    reload(box, [value, *GROUPS[1:]])
    nights.fails(reason, force=True, frozen=True, error=InputError)


def test_frozen_does_not_go_with_rescale(box):
    assert "not both" in box.cli("refresh", "m", "--frozen", "--rescale", code=2).stderr


def test_a_tolerance_does_not_take_a_frozen_night_for_a_fit(box):
    box.fit([0, 2, 10, 12], centers="1;11", tol=0.01)
    reload(box, [0, 2, 10, 14])
    box.db.refresh("points", frozen=True)
    assert box.db.refresh("points", keep_scaling=True).clusters[1].center == {
        "a": pytest.approx(12)
    }


ROWS = st.dictionaries(
    st.integers(0, 9),
    st.tuples(
        st.sampled_from([None, 0.0, 1.0, 11.0, 100.0]), st.sampled_from([None, "a", "A", "a "])
    ),
)


@in_place
@pytest.mark.parametrize("missing", ["skip", "mean"])
def test_any_change_of_rows_gives_the_table_that_predict_gives(box, way, missing):
    box.create(
        "points",
        {"id": "INTEGER", "a": "FLOAT", "note": "VARCHAR(9)"},
        [(-1, 1.0, "a"), (-2, 99.0, "")],
    )
    box.run(k=2, init="first", keep="note", missing=missing)
    nights = Nights(box, way)

    @settings(max_examples=6)
    @given(ROWS)
    def night(rows):
        box.sql("DELETE FROM {points} WHERE id >= 0")
        box.db.engine.insert(
            box.table("points"), ["id", "a", "note"], [(i, *row) for i, row in rows.items()]
        )
        nights.refresh(force=True, frozen=True)
        assert_as_predicted(box)

    night()


def watch(box):
    """Log every row that is written to the clusters and centroids tables."""
    box.sql("CREATE TABLE {fired} (place text, event text)")
    box.sql(
        "CREATE FUNCTION {note}() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN INSERT INTO {fired} VALUES (TG_TABLE_NAME, TG_OP); RETURN NULL; END'"
    )
    for role in ("clusters", "centroids"):
        box.sql(
            f"CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON {{points_{role}}}"
            " FOR EACH ROW EXECUTE FUNCTION {note}()"
        )
    return lambda: sorted(f"{p[7:]} {e}" for p, e in box.sql("DELETE FROM {fired} RETURNING *"))


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("options", [{}, {"weight": "w", "log": "a"}], ids=["plain", "weighted"])
def test_only_the_rows_that_differ_fire_a_trigger(box, way, options):
    box.points(GROUPS, w=[1.0, 2.0] * 5)
    box.sql("ALTER TABLE {points} ADD doc json DEFAULT '[1]', ADD odd float8 DEFAULT 'NaN'")
    box.run(centers="1;11;100", keep="doc,odd", **options)
    nights, fired = Nights(box, way), watch(box)
    for frozen in (False, True):
        nights.refresh(frozen=frozen)
        box.db.refresh("points", frozen=frozen)
    assert fired() == []
    box.sql("UPDATE {points} SET a = 12 WHERE id = 0; UPDATE {points} SET doc = '[2]' WHERE id = 9")
    box.sql("DELETE FROM {points} WHERE id = 1; INSERT INTO {points} VALUES (10, 2, 1)")
    nights.refresh(frozen=True)
    rows = ["clusters DELETE", "clusters INSERT", "clusters UPDATE", "clusters UPDATE"]
    assert fired() == ["centroids UPDATE"] * 2 + rows
    assert box.read("points_clusters", "id, a, doc") == box.read("points", "id, a, doc")


@pytest.mark.engines("postgresql")
def test_a_trigger_that_swallows_an_update_publishes_no_stale_row(box, way):
    box.fit(GROUPS, centers="1;11;100")
    nights = Nights(box, way)
    box.sql(
        "CREATE FUNCTION {meddle}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
    )
    box.sql(
        "CREATE TRIGGER meddle BEFORE UPDATE OR DELETE ON {points_clusters} FOR EACH ROW EXECUTE FUNCTION {meddle}()"
    )
    box.sql("UPDATE {points} SET a = 3 WHERE id = 0")
    nights.fails("A trigger, a rule", frozen=True, error=InputError)


@pytest.mark.engines("postgresql")
def test_a_trigger_that_swallows_the_history_stops_the_run(box, way):
    box.fit(GROUPS, centers="1;11;100")
    box.db.refresh("points")
    nights = Nights(box, way)
    box.sql(
        "CREATE FUNCTION {meddle}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
    )
    box.sql(
        "CREATE TRIGGER meddle BEFORE INSERT ON {points_cluster_history} FOR EACH ROW EXECUTE FUNCTION {meddle}()"
    )
    box.sql("UPDATE {points} SET a = 11 WHERE id = 0")
    nights.fails("cluster_history.*A trigger, a rule", error=InputError)


@in_place
def test_a_plain_foreign_key_stays_satisfied(box, way):
    box.fit(GROUPS, centers="1;11;100")
    for role, key in (("clusters", "id"), ("centroids", "cluster_id")):
        box.sql(
            f"ALTER TABLE {{points_{role}}} ADD {'UNIQUE' if box.name == 'mssql' else 'PRIMARY KEY'} ({key})"
        )
    home = "" if box.name == "duckdb" else f"{box.schema}."
    box.sql(
        f"CREATE TABLE {{offers}} (who INTEGER REFERENCES {home}points_clusters (id),"
        f" segment INTEGER REFERENCES {home}points_centroids (cluster_id))"
    )
    box.sql("INSERT INTO {offers} VALUES (0, 1), (5, 2)")
    nights = Nights(box, way)
    assert nights.refresh().moved_rows == 0
    for frozen, value in ((True, 11), (False, 2)):
        reload(box, [value, *GROUPS[1:9]])
        assert nights.refresh(frozen=frozen).moved_rows == 1
        assert_as_predicted(box)
    reload(box, GROUPS[1:], range(1, 10))
    nights.fails("(?i)foreign key|reference", frozen=True)
    assert box.read("offers") == [(0, 1), (5, 2)]
    if box.name == "mssql":
        box.sql("DROP TABLE {offers}")


@in_place
@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE {points_clusters} SET cluster_label = 'VIP' WHERE id = 1",
        "UPDATE {points_clusters} SET distance = 0 WHERE id = 0",
        "UPDATE {points_clusters} SET cluster_id = 3 - cluster_id, cluster_label = CASE id WHEN 0 THEN 'Prata' ELSE 'Bronze' END WHERE id IN (0, 5)",
        "DELETE FROM {points_clusters} WHERE id = 1",
        "INSERT INTO {points_clusters} SELECT * FROM {points_clusters} WHERE id = 1",
        "UPDATE {points_centroids} SET a = 5",
    ],
    ids=["label", "distance", "swap", "delete", "repeat", "centre"],
)
def test_a_table_that_was_edited_is_put_right(box, way, edit):
    box.fit(GROUPS, centers="1;11;100", labels=LABELS)
    nights = Nights(box, way)
    before = box.read("points_clusters"), box.read("points_centroids")
    box.sql(edit)
    nights.refresh(frozen=True)
    assert (box.read("points_clusters"), box.read("points_centroids")) == before


@pytest.mark.engines("duckdb")
def test_a_refit_keeps_a_trigger_of_duckdb(box):
    if int(box.sql("SELECT version()")[0][0][1]) < 2:
        pytest.skip("triggers came with DuckDB 2.0")
    box.fit(GROUPS, centers="1;11;100")
    box.sql("CREATE TABLE fired (n INTEGER)")
    box.sql(
        "CREATE TRIGGER note AFTER INSERT ON points_clusters FOR EACH STATEMENT INSERT INTO fired VALUES (1)"
    )
    for value in (2, 3):
        reload(box, [value, *GROUPS[1:]])
        box.db.refresh("points")
    assert len(box.read("fired")) == 2
    before = published(box)
    with pytest.raises(InputError, match="its trigger note"):
        box.run(k=3, key="a", force=True, replace=True)
    assert published(box) == before
