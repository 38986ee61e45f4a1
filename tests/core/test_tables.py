"""Names, keys, and the tables that a run may and may not write."""

import pytest

from kmeans_sql import InputError
from tests.support.sandbox import sizes_of

ODD = ["margin %", "Income (k$)", 'a"b', "a]b", "a:b", "order", "preço", "{{x}}", "a,b", "?", "x1"]


@pytest.mark.not_on("spark", reason="its catalog takes no odd name for a table")
def test_odd_names_and_labels_stay_text(box):
    box.create("it's", dict.fromkeys(ODD, "FLOAT"), [[v] * len(ODD) for v in (1, 2, 9)])
    labels = ["d'Or\n%s", "'); DROP TABLE x; -- \\"]
    for _ in range(2):
        result = box.run("it's", ODD, 2, labels=labels)
    assert list(result.clusters[0].center) == ODD
    assert box.columns("it's_clusters") == [*ODD, "cluster_id", "cluster_label", "distance"]
    assert [row[1] for row in box.read("it's_centroids")] == labels
    assert {row[0] for row in box.read("it's_clusters", "cluster_label", "1")} == set(labels)


def test_names_match_in_any_case_and_near_misses_are_listed(box):
    box.points([1, 2, 9])
    assert box.run("POINTS", "A", 2).model == "points"
    with pytest.raises(InputError, match="Did you mean points"):
        box.run("pints", "a", 2)
    with pytest.raises(InputError, match="no column z.*id, a"):
        box.run("points", "z", 2)


def test_output_columns(box):
    box.points([1, 2, 9], note=[7, 8, 9])
    result = box.run(k=2, keep="*", model="SEG")
    assert [name.split(".")[-1] for name in result.tables.values()] == [
        "SEG_CLUSTERS",
        "SEG_CENTROIDS",
    ]
    assert box.columns("SEG_CLUSTERS") == [
        "id",
        "a",
        "note",
        "cluster_id",
        "cluster_label",
        "distance",
    ]
    assert box.columns("SEG_CENTROIDS") == [
        "cluster_id",
        "cluster_label",
        "a",
        "row_count",
        "sse",
        "fitted_at",
        "description",
    ]
    assert box.read("SEG_CENTROIDS", "cluster_id, cluster_label, row_count, description") == [
        (1, "Cluster 1", 2, "fairly low a"),
        (2, "Cluster 2", 1, "high a"),
    ]


def test_a_view_with_no_key(box):
    box.points([1, 1, 9])
    box.sql("CREATE VIEW {bare} AS SELECT a FROM {points}")
    assert box.run("bare", k=2).key == ()
    assert box.read("bare_clusters", "a, cluster_id") == [(1, 1), (1, 1), (9, 2)]


def test_keys_that_are_null_repeated_or_large(box):
    keys = [9007199254740993, None, 5, 5]
    box.create("points", {"id": "BIGINT", "a": "FLOAT"}, zip(keys, [1, 2, 8, 9], strict=True))
    assert box.run(k=2, no_write=True).key == ()
    box.run(k=2, key="id")
    assert box.read("points_clusters", "a, id") == list(zip([1, 2, 8, 9], keys, strict=True))


@pytest.mark.not_on("spark", reason="it has no primary keys")
def test_the_primary_key_is_the_default(box):
    box.sql(
        "CREATE TABLE {points} (a INTEGER, y INTEGER NOT NULL, x INTEGER NOT NULL, PRIMARY KEY (x, y))"
    )
    box.sql("INSERT INTO {points} VALUES (1, 1, 1), (9, 2, 1)")
    assert box.run(k=2).key == ("x", "y")


def test_source_columns_named_like_the_scores(box):
    box.create(
        "points",
        {"distance": "FLOAT", "cluster_id": "INTEGER", "sse": "FLOAT"},
        [(10, 77, 1), (90, 77, 9)],
    )
    box.run("points", "distance,sse", 2, keep="*")
    columns = "source_distance, source_cluster_id, cluster_id, distance"
    assert box.read("points_clusters", columns) == [(10, 77, 1, 0), (90, 77, 2, 0)]
    assert box.read("points_centroids", "source_sse, sse") == [
        (pytest.approx(1), 0),
        (pytest.approx(9), 0),
    ]


def test_query_and_where(box):
    box.points([1, 2, 9, 1000])
    assert sizes_of(box.run(k=2, where="a < 100 -- not the outlier")) == [2, 1]
    query = f"SELECT id, a * 2 AS twice FROM {box['points']};"
    with pytest.raises(InputError, match="--model"):
        box.db.run(query=query, cols="twice", k=2)
    assert sizes_of(box.db.run(query=query, cols="twice", k=2, model="doubled")) == [3, 1]


def test_a_second_statement_in_a_filter_is_not_run(box):
    box.points([1, 2, 9])
    with pytest.raises(InputError):
        box.run(
            k=2,
            where=f"1 = 1)) AS s) AS t; DROP TABLE {box['points']}; SELECT * FROM (SELECT * FROM (SELECT (1",
        )
    with pytest.raises(InputError):
        box.run(k=2, where=f"1 = 1)) AS s; DROP TABLE {box['points']}; SELECT * FROM (SELECT (1")
    assert len(box.read("points")) == 3


def test_a_users_table_is_overwritten_only_on_request(box):
    box.points([1, 2, 9])
    box.create("points_clusters", {"mine": "INTEGER"}, [(42,)])
    with pytest.raises(InputError, match=r"points_clusters exists.*--model.*--no-write.*--replace"):
        box.run(k=2)
    assert box.read("points_clusters") == [(42,)]
    box.run(k=2, replace=True)
    assert box.labels() == [1, 1, 2]


def test_a_table_that_took_the_outputs_name_later_is_the_users(box):
    box.fit([1, 2, 9], 2)
    box.sql("DROP TABLE {points_clusters}")
    box.create("points_clusters", {"mine": "INTEGER"}, [(42,)])
    with pytest.raises(InputError, match="did not write"):
        box.run(k=2)


@pytest.mark.parametrize("through", ["table", "view", "query", "empty filter"])
def test_the_source_is_never_replaced(box, through):
    box.points([1, 2, 9], "m_clusters")
    box.sql("CREATE VIEW {seen} AS SELECT id, a FROM {m_clusters}")
    source = {
        "table": {"table": box.ref("m_clusters")},
        "view": {"table": box.ref("seen")},
        "query": {"query": f"SELECT id, a FROM {box['m_clusters']}"},
        "empty filter": {"table": box.ref("m_clusters"), "where": "a < -5"},
    }[through]
    with pytest.raises(InputError, match="is the source"):
        box.db.run(cols="a", k=2, model="m", replace=True, **source)
    assert box.columns("m_clusters") == ["id", "a"]


def test_a_model_of_another_source_is_not_replaced_silently(box):
    box.points([1, 2, 9], "sales")
    box.points([5, 6, 7], "staff")
    box.run("sales", k=2, model="perfil")
    with pytest.raises(InputError, match=r"another source.*--table from .*sales to .*staff"):
        box.run("staff", k=2, model="PERFIL")
    assert box.run("staff", k=2, model="perfil", replace=True).rows == 3


@pytest.mark.not_on("spark", reason="it has no indexes")
def test_views_and_indexes_survive_a_rerun(box):
    box.points([1, 2, 9], note=[1, 2, 3])
    box.run(k=2, keep="note")
    box.sql("CREATE VIEW {top} AS SELECT id, note FROM {points_clusters} WHERE cluster_id = 2")
    box.sql("CREATE UNIQUE INDEX by_id ON {points_clusters} (id)")
    box.sql("INSERT INTO {points} VALUES (3, 10, 4)")
    box.run(k=2, keep="note")
    assert box.read("top") == [(2, 3), (3, 4)]
    with pytest.raises(InputError, match="view.*top"):
        box.run(k=2)
    assert box.read("top") == [(2, 3), (3, 4)]
    with pytest.raises(Exception, match=r"(?i)duplicate"):
        box.sql("INSERT INTO {points_clusters} (id) VALUES (3)")


def test_a_rerun_may_change_the_columns(box):
    box.points([(1, 5), (2, 5), (9, 0)])
    box.run(cols="a", k=2)
    box.run(cols="b", k=2)
    assert set(box.columns("points_clusters")) == {
        "id",
        "b",
        "cluster_id",
        "cluster_label",
        "distance",
    }
    assert box.labels() == [2, 2, 1]


def test_a_name_too_long_for_the_database_is_refused(box):
    box.points([1, 2, 9])
    with pytest.raises(InputError, match="shorter --model"):
        box.run(k=2, model="é" * (box.dialect.max_name_bytes // 2 - 2))


def test_no_write_leaves_nothing(box):
    box.points([1, 2, 9])
    assert box.run(k=2, no_write=True).tables == {}
    assert box.tables() == {"points"}


def test_numbers_and_labels_do_not_jump(box):
    box.points([(0, 10), (1, 10), (10, 0), (10, 2)])
    box.run(cols="a,b", k=2, scale="none", labels="x,y", order_by="a:desc")
    assert box.labels() == [2, 2, 1, 1]
    box.sql("INSERT INTO {points} VALUES (4, 0, 14)")
    result = box.run(cols="b,a", k=2)
    assert (box.labels(), [c.label for c in result.clusters]) == ([2, 2, 1, 1, 2], ["x", "y"])
    box.run(cols="a,b", k=2, order_by="a")
    assert box.labels() == [1, 1, 2, 2, 1]


def test_labels_need_an_order_when_the_columns_disagree(box):
    box.points([(0, 10), (1, 10), (10, 0), (10, 2)])
    with pytest.raises(InputError, match="--order-by"):
        box.run(cols="a,b", k=2, labels="low,high")


@pytest.mark.engines("duckdb")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "--k takes"),
        ({"k": 501}, "--k takes"),
        ({"k": None}, "--k"),
        ({"k": 2, "labels": "a"}, "--labels has 1"),
        ({"k": 2, "scael": "none"}, "Did you mean scale"),
        ({"k": 3, "centers": "1;2"}, "--centers has 2"),
        ({"centers": "1;x"}, "takes a number"),
        ({"k": 2, "cols": "name"}, "not a number"),
        ({"k": 2, "cols": "a,A"}, "twice"),
        ({"k": 2, "schema": "nowhere"}, "no schema nowhere"),
        ({"k": 2, "model": "kmeans"}, "bookkeeping"),
    ],
)
def test_wrong_usage(box, options, message):
    box.create("points", {"name": "TEXT", "a": "FLOAT"}, [("x", 1), ("y", 2), ("z", 9)])
    with pytest.raises(InputError, match=message):
        box.run(**options)


@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
@pytest.mark.parametrize(
    ("last", "unique"), [(-201, True), (2**31 - 1, True), (-1, False), (63, False), (None, False)]
)
def test_serial_numbers_are_a_key_unless_one_repeats_or_is_null(box, last, unique):
    keys = [*range(-200, 200), last]
    box.create("points", {"id": "INTEGER", "a": "FLOAT"}, [(key, 1) for key in keys])
    assert box.run(k=1, no_write=True).key == ("id",) * unique
