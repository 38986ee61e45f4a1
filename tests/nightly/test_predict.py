import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_sql import InputError
from tests.nightly.helpers import GROUPS, LABELS, published, reload
from tests.support.reference import blobs, distances, nearest
from tests.support.sandbox import centers_of

SCORES = "id, cluster_id, cluster_label, distance"
MIXED = {"id": "INTEGER", "a": "FLOAT", "kind": "VARCHAR(9)", "size": "VARCHAR(9)", "w": "FLOAT"}


def fit_mixed(box, **options):
    random = np.random.default_rng(1)
    rows = [
        (i, random.exponential(9), ["x", "d'y"][i % 2], "SML"[i % 3], 1.0 + i % 4)
        for i in range(60)
    ]
    rows += [(60, None, "x", "S", 1.0), (61, 1.0, None, None, 0.0), (62, 2.0, "x", "L", None)]
    box.create("points", MIXED, rows)
    encoding = {"log": "a", "categorical": "kind", "ordinal": "size=S,M,L"}
    return box.run("points", "a,kind,size", 4, **encoding, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "manhattan", "missing": "mean"}, {"metric": "cosine", "weight": "w"}],
    ids=str,
)
def test_every_way_agrees_with_the_clusters_table(box, options):
    fit_mixed(box, **options)
    before, expected = published(box), box.read("points_clusters", SCORES)
    scored = box.db.predict("points", table=box.ref("points"), output="scored", soft=True)
    assert box.read("scored", SCORES) == expected
    assert scored.skipped_rows == box.labels().count(None)
    assert [c.size for c in scored.clusters] == [box.labels().count(i) for i in (1, 2, 3, 4)]
    for cluster, *shares in box.read(
        "scored", "cluster_id, " + ", ".join(box.columns("scored")[-4:])
    ):
        if cluster is None:
            assert shares == [None] * 4
        else:
            assert (sum(shares), np.argmax(shares) + 1) == (pytest.approx(1), cluster)
    select = box.db.sql_predict("points")
    for (i, a, kind, size), row in list(
        zip(box.read("points", "id, a, kind, size"), expected, strict=True)
    )[:4]:
        one = box.db.predict("points", {"size": size, "A": a, "kind": kind})
        assert (i, one.cluster_id, one.cluster_label, one.distance) == pytest.approx(row)
    assert published(box)["kmeans_centers"] == before["kmeans_centers"]
    box.db.drop("points")
    assert box.db.engine.query(f"SELECT {SCORES} FROM ({select}) AS s ORDER BY id") == expected


def test_new_rows_get_the_nearest_centre_and_fuzzy_memberships(box):
    values = blobs(100, 2, 3, seed=2) * [1, 100]
    deviation = values.std(axis=0)
    centers = np.array(centers_of(box.fit(values, 3, scale="zscore"))) / deviation

    @given(st.floats(-20, 20), st.floats(-2000, 2000))
    def check(a, b):
        found = box.db.predict("points", f"b={b!r}, a={a!r}", soft=True)
        point = np.array([[a, b]]) / deviation
        (gaps,) = distances(point, centers)
        assert found.cluster_id == nearest(point, centers)[0] + 1
        assert found.distance == pytest.approx(gaps.min())
        assert np.allclose(list(found.memberships.values()), gaps**-2 / (gaps**-2).sum())

    check()


def test_a_row_at_a_centre_belongs_wholly_to_it(box):
    box.fit([0, 0, 4, 4, 1e10], 3)
    assert box.db.predict("points", "a=4", soft=True).memberships == pytest.approx(
        {1: 0, 2: 1, 3: 0}
    )
    assert box.db.predict("points", "a=0", soft=True).memberships == pytest.approx(
        {1: 1, 2: 0, 3: 0}
    )


def test_large_offsets_lose_nothing(box):
    box.fit([1e12 + v for v in (0, 1, 10, 11)], 2)
    found = [box.db.predict("points", {"a": 1e12 + v}) for v in (5.25, 5.75)]
    assert [(one.cluster_id, one.distance) for one in found] == [(1, 4.75), (2, 4.75)]


def test_columns_are_matched_by_name_and_never_doubled(box):
    box.fit([(0, 100), (1, 101), (100, 0), (101, 3)], 2)
    columns = {"B": "INTEGER", "cluster_id": "INTEGER", "membership_1": "INTEGER", "A": "INTEGER"}
    box.create("fresh", {**columns, "id": "INTEGER"}, [(0, 7, 8, 99, 1), (99, 7, 8, 0, 2)])
    box.db.predict("points", table=box.ref("fresh"), output="scored", soft=True)
    assert box.read("scored", "id, cluster_id, source_cluster_id, source_membership_1") == [
        (1, 2, 7, 8),
        (2, 1, 7, 8),
    ]
    box.db.predict("points", table=box.ref("fresh"), where="id = 2", keep="id", output="scored")
    assert {name.lower() for name in box.columns("scored")} == {"a", "b", *SCORES.split(", ")}
    assert box.labels("scored") == [1]


def test_unseen_values_are_counted(box):
    fit_mixed(box)
    rows = [(1, 3.0, "new", "S", 1.0), (2, 3.0, "X", "S", 1.0), (3, 3.0, "x", "XL", 1.0)]
    box.create("fresh", MIXED, rows)
    scored = box.db.predict("points", table=box.ref("fresh"), output="scored")
    assert (scored.unseen, scored.rows, scored.skipped_rows) == ({"kind": 2, "size": 1}, 2, 1)
    one = box.db.predict("points", "a=3,kind=new,size=S")
    assert one.unseen == {"kind": 1}
    assert box.labels("scored") == [one.cluster_id, one.cluster_id, None]


def test_a_numeric_category_is_matched_by_value(box):
    box.fit([1, 1, 2, 2], 2, categorical="a")
    found = [box.db.predict("points", {"a": value}) for value in (2, "2.0", 1)]
    assert [one.cluster_id for one in found] == [box.labels()[i] for i in (2, 2, 0)]
    assert not any(one.unseen for one in found)


def test_bad_requests_are_explained(box):
    box.fit([(0, 0), (1, 1), (5, 5)], 2, missing="error")
    box.create("texts", {"a": "TEXT", "b": "FLOAT"})
    box.points([(1, None)], "holes")
    for options, message in [
        ({}, "one of --values, --table"),
        ({"values": "a=1"}, "needs a value for b"),
        ({"values": "a=1,b=x"}, "b takes a number"),
        ({"values": "a=1,b=nan"}, "b takes a number"),
        ({"values": "a=1,b=2,A=3"}, "a twice"),
        ({"values": "a=1,bb=2"}, "Did you mean b"),
        ({"values": "1,2"}, "pairs such as a=1,b=1"),
        ({"values": "a=1,b=2", "output": "x"}, "does not go with --output"),
        ({"table": box.ref("texts")}, "needs a number"),
        ({"table": box.ref("points_centroids"), "keep": "nope"}, "no column nope"),
        ({"table": box.ref("holes"), "output": "x"}, "--missing error"),
    ]:
        with pytest.raises(InputError, match=message):
            box.db.predict("points", **options)
    assert "x" not in box.tables()


def test_the_output_never_damages_a_table(box):
    box.fit(GROUPS, 3)
    box.points([5], "fresh")
    box.create("mine", {"n": "INTEGER"}, [[7]])
    before, fresh = published(box), box.ref("fresh")
    for output in ("fresh", "points", "points_clusters", "kmeans_models"):
        with pytest.raises(InputError, match="another --output"):
            box.db.predict("points", table=fresh, output=output, replace=True)
    with pytest.raises(InputError, match="did not write it.*--replace"):
        box.db.predict("points", table=fresh, output="mine")
    assert (published(box), box.read("mine"), len(box.read("points"))) == (before, [(7,)], 10)
    box.db.predict("points", table=fresh, output="mine", replace=True)
    assert box.labels("mine") == [1]


def test_a_view_of_the_output_survives_and_a_view_can_be_scored(box):
    box.fit(GROUPS, 3)
    box.points([5], "fresh")
    box.sql("CREATE VIEW {incoming} AS SELECT id, a FROM {fresh}")
    box.db.predict("points", table=box.ref("incoming"), output=box.ref("scored"))
    box.sql("CREATE VIEW {campaign} AS SELECT id, cluster_id FROM {scored}")
    reload(box, [90, 9], name="fresh")
    box.db.predict("points", table=box.ref("incoming"), output="scored")
    assert box.labels("campaign") == [3, 2]


@pytest.mark.engines("duckdb")
def test_the_output_may_be_in_another_schema(box):
    box.fit(GROUPS, 3)
    box.sql("CREATE SCHEMA marketing")
    for _ in range(2):
        assert box.db.predict("points", table="points", output="marketing.points").rows == 10
    assert "marketing.points" in box.db.drop("points")
    assert len(box.read("points")) == 10


def test_a_file_is_classified_into_a_file(box, tmp_path):
    box.fit(GROUPS, 3, labels=LABELS)
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    new.write_text("name;A\nx;100,5\ny;\nz;1,5\n")
    box.cli("predict", "points", "--file", new, "--export", out)
    assert out.read_text().splitlines() == [
        "name,A,cluster_id,cluster_label,distance",
        "x,100.5,3,Ouro,0.0",
        "y,,,,",
        "z,1.5,1,Bronze,0.0",
    ]
    with pytest.raises(InputError, match="input file"):
        box.db.predict("points", file=new, export=new)
    box.db.predict("points", table=box.ref("points"), export=out)
    assert len(out.read_text().splitlines()) == 11


def test_the_command_line(box):
    box.fit(GROUPS, 3, labels=LABELS)
    found = box.json("predict", "points", "--values", "a=12")
    assert found == {"cluster_id": 2, "cluster_label": "Prata", "distance": 0.5}
    done = box.cli("predict", "points", "--table", box.ref("points"), "--output", "scored")
    assert "10 rows" in done.stdout
    select = box.cli("sql", "predict", "points", "--soft").stdout
    assert len(box.db.engine.query(select)) == 10
