"""A rerun keeps what the owner of an output has attached to it, and confirms what it wrote."""

import pytest

from kmeans_sql import DatabaseError, InputError
from tests.engines.mssql import is_babelfish
from tests.nightly.helpers import GROUPS, Nights, statuses

own_sql = pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)


def type_of(box, table, column="id"):
    return next(c.type for c in box.db.engine.table_columns(box.table(table)) if c.name == column)


def recreate(box, kind, keys):
    if "points" in box.tables():
        box.sql("DROP TABLE {points}")
    box.create("points", {"id": kind, "a": "FLOAT"}, zip(keys, map(float, GROUPS), strict=True))


WIDENINGS = pytest.mark.parametrize(
    ("narrow", "wide", "keys", "large"),
    [
        ("INTEGER", "BIGINT", list(range(10)), 2**40),
        ("VARCHAR(2)", "VARCHAR(20)", list("abcdefghij"), "a long key"),
    ],
    ids=["bigint", "varchar"],
)


@WIDENINGS
def test_a_type_changes_only_when_a_value_needs_it(box, way, narrow, wide, keys, large):
    recreate(box, narrow, keys)
    box.run(k=3, init="first")
    box.db.refresh("points")
    before = type_of(box, "points_clusters")
    box.sql("CREATE VIEW {seen} AS SELECT id, cluster_id FROM {points_clusters}")
    recreate(box, wide, keys)
    box.db.refresh("points")
    nights = Nights(box, way)
    assert nights.refresh().moved_rows == 0
    assert (type_of(box, "points_clusters"), len(box.read("seen"))) == (before, 10)
    box.sql("DROP VIEW {seen}")
    recreate(box, wide, [large, *keys[1:]])
    if way == "procedure":
        nights.fails("id has outgrown its type.*Refresh by command")
    assert box.db.refresh("points").new_rows == 1
    assert type_of(box, "points_clusters") == type_of(box, "points")
    assert {key for key, *_ in box.read("points_moves")} == {keys[0], large}
    assert Nights(box, way).refresh().moved_rows == 0


@own_sql
def test_a_primary_key_survives_other_columns_and_types(box):
    recreate(box, "INTEGER", range(10))
    box.run(k=3)
    box.sql("ALTER TABLE {points_clusters} ADD PRIMARY KEY (id)")
    box.sql("COMMENT ON COLUMN {points_clusters}.a IS 'in euros'")
    recreate(box, "BIGINT", range(2**40, 2**40 + 10))
    box.sql("ALTER TABLE {points} ADD b INTEGER")
    box.run(k=3, keep="b")
    assert box.db.engine.primary_key(box.table("points_clusters")) == ("id",)
    remark = {
        "duckdb": "SELECT comment FROM duckdb_columns() WHERE comment NOTNULL",
        "postgresql": "SELECT description FROM pg_description WHERE objoid = '{points_clusters}'::regclass",
    }
    assert box.sql(remark[box.name]) == [("in euros",)]


@own_sql
def test_a_double_load_meets_the_gate_before_the_users_primary_key(box, way):
    box.fit(GROUPS, 3)
    box.sql("ALTER TABLE {points_clusters} ADD PRIMARY KEY (id)")
    nights = Nights(box, way)
    box.sql("INSERT INTO {points} SELECT * FROM {points}")
    nights.refused("id is NULL or repeated")
    nights.fails("(?i)constraint", force=True, error=InputError)


@pytest.mark.not_on("spark", reason="it has no indexes")
def test_replace_keeps_the_indexes_of_a_table_that_the_user_extended(box):
    box.fit(GROUPS, 3)
    box.sql("ALTER TABLE {points_clusters} ADD note INTEGER")
    box.sql("CREATE UNIQUE INDEX by_id ON {points_clusters} (id)")
    with pytest.raises(InputError, match="--replace"):
        box.db.refresh("points")
    box.db.refresh("points", replace=True)
    with pytest.raises(InputError, match="(?i)duplicate"):
        box.sql("INSERT INTO {points_clusters} (id) VALUES (1)")


def test_drop_spares_a_view(box):
    box.fit(GROUPS, 3)
    box.sql("CREATE VIEW {seen} AS SELECT id FROM {points_clusters}")
    with pytest.raises(InputError, match="seen"):
        box.db.drop("points")
    assert len(box.read("seen")) == 10


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize(
    ("table", "event", "body"),
    [
        ("clusters", "DELETE", "RETURN NULL"),
        ("clusters", "INSERT", "RETURN CASE WHEN NEW.id > 0 THEN NEW END"),
        ("clusters", "INSERT", "NEW.cluster_id = 1; RETURN NEW"),
        ("centroids", "INSERT", "RETURN NULL"),
        ("centroids", "INSERT", "DELETE FROM {points_clusters} WHERE id = 1; RETURN NEW"),
        ("moves", "INSERT", "RETURN NULL"),
    ],
)
@pytest.mark.parametrize("weight", [None, "w"])
def test_a_trigger_that_changes_what_is_written_stops_the_run(box, way, table, event, body, weight):
    box.points(GROUPS, w=[1.0, 2.0] * 5)
    box.run(k=3, init="first", weight=weight)
    box.db.refresh("points")
    nights = Nights(box, way)
    box.sql(f"CREATE FUNCTION {{meddle}}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {body}; END'")
    box.sql(
        f"CREATE TRIGGER meddle BEFORE {event} ON {{points_{table}}} FOR EACH ROW EXECUTE FUNCTION {{meddle}}()"
    )
    box.sql("INSERT INTO {points} VALUES (10, 2, 1)")
    assert nights.fails("A trigger, a rule", force=True, error=InputError).status == "failed"


@pytest.mark.engines("mssql")
def test_a_trigger_that_drops_rows_stops_the_run(box, way):
    box.fit(GROUPS, 3, init="first")
    nights = Nights(box, way)
    box.sql(
        "CREATE TRIGGER {meddle} ON {points_clusters} AFTER INSERT AS DELETE FROM {points_clusters} WHERE id = 1"
    )
    nights.fails("A trigger, a rule", force=True, error=InputError)


@pytest.mark.parametrize("option", ["export", "plot"])
def test_a_failed_commit_leaves_the_earlier_file(box, tmp_path, monkeypatch, option):
    box.fit(GROUPS, 3, init="first")
    file = tmp_path / "out" / {"export": "rows.csv", "plot": "rows.svg"}[option]
    file.parent.mkdir()
    file.write_text("yesterday")
    engine, commit = box.db.engine, box.db.engine._commit

    def failing():
        if len(list(file.parent.iterdir())) > 1:
            monkeypatch.undo()
            raise DatabaseError("the disk is full")
        commit()

    monkeypatch.setattr(engine, "_commit", failing)
    with pytest.raises(DatabaseError, match="disk is full"):
        box.run(k=2, init="first", **{option: file})
    assert [path.read_text() for path in file.parent.iterdir()] == ["yesterday"]
    assert statuses(box) == ["succeeded", "failed"]


@pytest.mark.parametrize("fault", ["ordinal", "cast"])
def test_the_record_of_a_run_holds_no_value_of_a_row(box, way, fault):
    if fault == "cast" and box.name == "mssql" and is_babelfish():
        pytest.skip("Babelfish gives a failed cast no error number")
    box.create("t", {"id": "INTEGER", "g": "VARCHAR(20)"}, [(1, "1"), (2, "2")])
    if fault == "ordinal":
        box.run("t", "g", 2, ordinal="g=1,2", init="first")
    else:
        query = f"SELECT id, CAST(g AS INTEGER) AS g FROM {box['t']}"
        box.db.run(query=query, cols="g", k=2, model="t", init="first")
    nights = Nights(box, way, "t")
    box.sql("INSERT INTO {t} VALUES (3, 'diabetic')")
    shown = "--ordinal" if (fault, way) == ("ordinal", "procedure") else "diabetic"
    run = nights.fails(shown)
    assert run.status == "failed"
    assert run.message and "diabetic" not in run.message
