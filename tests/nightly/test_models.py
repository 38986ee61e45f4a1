import pytest

from kmeans_sql import GateError, InputError
from tests.nightly.helpers import GROUPS, LABELS, published, reload


def test_models_show_and_runs(box):
    assert (box.db.models(), box.db.runs(), box.tables()) == ([], [], set())
    fitted = box.fit(GROUPS, 3, labels=LABELS)
    box.run(k=2, model="other")
    with pytest.raises(GateError):
        box.db.refresh("points", min_rows=99)
    assert [(m.model, m.k, m.status) for m in box.db.models()] == [
        ("other", 2, "succeeded"),
        ("points", 3, "refused"),
    ]
    assert box.db.show("POINTS").clusters == fitted.clusters
    assert [run.model for run in box.db.runs(limit=2)] == ["points", "other"]
    assert "--labels Bronze,Prata,Ouro" in box.cli("show", "points").stdout
    assert "--min-rows 99" in box.cli("runs", "points").stdout
    assert [model["rows"] for model in box.json("models")["models"]] == [10, 10]


def test_a_label_changes_everywhere_and_lasts(box):
    box.fit(GROUPS, 3, labels=LABELS)
    box.db.predict("points", table=box.ref("points"), output="scored")
    text = "d'Or; -- 100% preço, and longer than any other"
    box.cli("label", "points", 2, text)
    expected = [(1, "Bronze"), (2, text), (3, "Ouro")]
    for table in ("points_clusters", "points_centroids", "scored"):
        assert box.read(table, "DISTINCT cluster_id, cluster_label") == expected
    assert box.db.predict("points", "a=11").cluster_label == text
    assert box.db.refresh("points").clusters[1].label == text
    assert box.run(k=3, scale="none", labels=LABELS).clusters[1].label == text
    assert box.db.label("points", "ouro", "Gold").clusters[2].label == "Gold"


def test_bad_labels_change_nothing(box):
    box.fit(GROUPS, 3, labels=LABELS)
    before = published(box)
    for cluster, text, message in [
        (4, "x", "from 1 to 3"),
        (1, "Ouro", "already"),
        (1, " ", "text"),
    ]:
        with pytest.raises(InputError, match=message):
            box.db.label("points", cluster, text)
    assert published(box) == before


def test_drop_removes_only_what_the_model_wrote(box):
    box.points(GROUPS)
    box.run(k=2, model="other")
    box.create("points_notes", {"n": "INTEGER"})
    before, tables = published(box, "other"), box.tables()
    box.run(k=3)
    box.db.refresh("points")
    box.db.predict("points", table=box.ref("points"), output="scored")
    box.sql("DROP TABLE {points_centroids}")
    box.create("points_centroids", {"mine": "INTEGER"}, [[7]])
    assert box.db.drop("points") == [
        box.ref(t) for t in ("points_cluster_history", "points_clusters", "points_moves", "scored")
    ]
    assert box.tables() == {*tables, "points_centroids"}
    assert published(box, "other") == before
    assert {run.model for run in box.db.runs()} == {"other"}


@pytest.mark.engines(
    "duckdb", "postgresql", "spark", reason="it lets a table be dropped under its views"
)
def test_a_view_of_its_tables_stops_the_drop(box):
    box.fit(GROUPS, 3)
    box.sql("CREATE VIEW {top} AS SELECT id FROM {points_clusters} WHERE cluster_id = 3")
    before = published(box)
    with pytest.raises(InputError, match=r"view.*top"):
        box.db.drop("points")
    assert (published(box), box.read("top")) == (before, [(8,), (9,)])
    box.sql("DROP VIEW {top}")
    assert len(box.db.drop("points")) == 2


def test_drop_asks_first(box):
    box.fit(GROUPS, 3)
    for answer in ("", "n\n"):
        assert "points_clusters" in box.cli("drop", "points", input=answer, code=2).stderr
    assert len(box.labels()) == 10
    box.cli("drop", "points", input="y\n")
    assert box.db.models() == []


def test_a_model_that_never_succeeded_can_be_dropped(box):
    box.points([])
    with pytest.raises(InputError):
        box.run(k=3)
    reload(box, GROUPS)
    assert box.json("drop", "points", "--yes")["dropped"] == []
    assert box.db.runs() == []


def test_show_quotes_a_name_as_it_must_be_typed(box):
    box.fit(GROUPS, 2, labels=["Rio, RJ", "Other"])
    assert '--labels "Rio, RJ",Other' in box.cli("show", "points").stdout


@pytest.mark.engines("duckdb")
def test_no_model_owns_the_tables_of_the_demo(box):
    box.db.demo()
    before = box.tables()
    box.run("PERFIL", "QTD_GASTA", 2, model="(demo)")
    box.db.drop("(demo)")
    assert box.tables() == before
