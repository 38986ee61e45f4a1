"""PostgreSQL as production servers have it: replication, row security, partitions, inheritance."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy

import kmeans_sql
from kmeans_sql import BusyError, DatabaseError, InputError
from tests.core.test_publishing import once_during
from tests.nightly.helpers import GROUPS, Nights, published, reload
from tests.support import servers
from tests.support.needs import need
from tests.support.sandbox import Sandbox, sizes_of

pytestmark = pytest.mark.engines("postgresql")


def let_refresh(box, other):
    box.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA {box.schema} TO {other.role}")


def can_read(other, table):
    return other.sql(f"SELECT has_table_privilege('{{{table}}}', 'SELECT')")[0][0]


# Replication


@pytest.fixture(scope="module")
def pair():
    """The URLs of a publisher and of a second server."""
    need(servers.find_program("initdb"), "PostgreSQL's initdb")
    with (
        servers.postgresql(fsync="off", wal_level="logical") as publisher,
        servers.postgresql(fsync="off", wal_retrieve_retry_interval=100) as subscriber,
    ):
        yield publisher, subscriber


@pytest.fixture
def replicated(engine_name, pair):
    publisher, subscriber = (Sandbox("postgresql", url, "shop") for url in pair)
    publisher.sql("CREATE SCHEMA shop")
    yield publisher, subscriber
    subscriber.sql("DROP SUBSCRIPTION IF EXISTS s")
    publisher.sql("DROP PUBLICATION IF EXISTS p")
    for box in (publisher, subscriber):
        box.sql("DROP SCHEMA IF EXISTS shop CASCADE")
        box.disconnect()


def subscribe(publisher, subscriber):
    dump = [servers.find_program("pg_dump"), "--schema-only", "--schema=shop", publisher.url]
    psql = [servers.find_program("psql"), "-q", "-v", "ON_ERROR_STOP=1", subscriber.url]
    subprocess.run(psql, input=subprocess.check_output(dump), check=True, capture_output=True)
    subscriber.sql(f"CREATE SUBSCRIPTION s CONNECTION '{publisher.url}' PUBLICATION p")
    servers.wait_until(
        lambda: not subscriber.sql("SELECT FROM pg_subscription_rel WHERE srsubstate <> 'r'")
    )


@pytest.mark.slow
@pytest.mark.parametrize("case", ["keyed", "keyless", "published later"])
def test_a_subscriber_ends_with_the_same_rows(replicated, way, case):
    box, subscriber = replicated
    box.points(GROUPS * 30)
    box.sql("ALTER TABLE {points} REPLICA IDENTITY FULL")
    if case == "keyless":
        box.sql("ALTER TABLE {points} DROP id")
    if case != "published later":
        box.sql("CREATE PUBLICATION p FOR ALL TABLES")
    box.run(k=3, init="first")
    nights = Nights(box, way)
    if case == "published later":
        nights.refresh()
        box.sql("CREATE PUBLICATION p FOR ALL TABLES")
    subscribe(box, subscriber)
    for value in (2, 3):
        box.sql(f"UPDATE {{points}} SET a = 12 WHERE a = {value}")
        nights.refresh()
    box.sql("UPDATE {points} SET a = 12 WHERE a = 1")
    nights.refresh(frozen=True)
    box.db.label("points", 2, "Silver")
    servers.wait_until(lambda: published(subscriber) == published(box))
    if case == "keyed":
        subscriber.sql("DROP SUBSCRIPTION s")
        scans = "SELECT idx_scan FROM pg_stat_user_tables WHERE relname = 'points_clusters'"
        servers.wait_until(lambda: subscriber.sql(scans)[0][0] >= 600)
    if case != "keyless":
        assert box.db.engine.primary_key(box.table("points_clusters")) == ("id",)


# Row security and privileges


@pytest.mark.parametrize("policy", ["FOR SELECT USING (true)", "USING (id < 5)", "USING (id > 99)"])
def test_row_security_on_an_output_never_doubles_its_rows(box, way, role, policy):
    box.fit(GROUPS, 3)
    nights, night = Nights(box, way), role("night")
    box.db.refresh("points")
    let_refresh(box, night)
    box.sql("ALTER TABLE {points_clusters} ENABLE ROW LEVEL SECURITY")
    box.sql(f"CREATE POLICY seen ON {{points_clusters}} {policy}")
    box.sql("CREATE POLICY added ON {points_clusters} FOR INSERT WITH CHECK (true)")
    box.sql("UPDATE {points} SET a = 4 WHERE id = 0")
    nights.fails("row security", by=night, force=True, error=InputError)
    with pytest.raises(InputError, match="row security"):
        night.db.label("points", 3, "Gold")
    box.sql(f"CREATE POLICY kmeans_sql ON {{points_clusters}} TO {night.role} USING (true)")
    assert nights.refresh(by=night).fitted_rows == len(box.read("points_clusters")) == 10


def test_forced_row_security_stops_the_owner_with_advice_that_works(box, role):
    owner = role("owner")
    owner.fit(GROUPS, 3)
    owner.sql("ALTER TABLE {points_clusters} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    with pytest.raises(InputError, match="row security") as caught:
        owner.db.refresh("points")
    owner.db.engine.query(str(caught.value).partition("run: ")[2])
    assert owner.db.refresh("points").rows == len(box.read("points_clusters")) == 10


@pytest.mark.parametrize("source", ["points", "seen"])
def test_a_role_that_sees_part_of_the_source_is_refused(box, way, role, source):
    box.points(GROUPS)
    box.sql("CREATE VIEW {seen} WITH (security_invoker) AS SELECT * FROM {points}")
    box.run(source, k=3)
    nights, night = Nights(box, way, source), role("night")
    box.db.refresh(source)
    let_refresh(box, night)
    box.sql("ALTER TABLE {points} ENABLE ROW LEVEL SECURITY")
    box.sql("CREATE POLICY most ON {points} USING (id > 0)")
    nights.refused(f"may hide rows of the source from {night.role}, who sees 9 .* had 10", by=night)
    nights.refresh(by=night, force=True)
    box.sql("DELETE FROM {points} WHERE id = 1")
    assert nights.refresh(by=night).gone_rows == 1


HIDINGS = {
    "row security": "GRANT SELECT ON {{points}} TO {0}; ALTER TABLE {{points}} ENABLE ROW LEVEL SECURITY",
    "columns": "GRANT SELECT (a) ON {{points}} TO {0}",
    "no grant": "REVOKE ALL ON {{points}} FROM {0}",
}


@pytest.mark.parametrize("hiding", HIDINGS)
def test_outputs_are_no_more_public_than_their_source(box, way, role, hiding):
    box.points(GROUPS)
    reader, chosen = role("reader"), role("chosen")
    box.sql(HIDINGS[hiding].format(reader.role))
    box.sql(
        f"ALTER DEFAULT PRIVILEGES IN SCHEMA {box.schema} GRANT SELECT ON TABLES TO {reader.role}"
    )
    (warning,) = box.run(k=3).warnings
    box.sql(f"GRANT SELECT ON {{points_clusters}} TO {chosen.role}")
    Nights(box, way).refresh()
    assert "GRANT" in box.db.predict("points", table=box.ref("points"), output="scored").warnings[0]
    box.db.members("points", "today", output="mailed")
    for table in ("points_cluster_history", "mailed"):
        assert not can_read(reader, table)
    assert can_read(chosen, "points_cluster_history")
    tables = ["points_clusters", "points_centroids", "points_moves", "scored"]
    assert [can_read(reader, table) for table in tables] == [False] * 4
    assert [can_read(chosen, table) for table in tables] == [True, False, True, False]
    box.db.engine.query(warning.partition("run: ")[2])
    assert [can_read(reader, table) for table in tables] == [True, True, False, False]


@pytest.mark.parametrize(("condition", "shared"), [("true", True), ("current_user <> 'x'", False)])
def test_those_who_may_read_the_source_keep_their_default_privileges(box, role, condition, shared):
    box.points(GROUPS)
    reader = role("reader")
    box.sql(
        f"ALTER DEFAULT PRIVILEGES IN SCHEMA {box.schema} GRANT SELECT ON TABLES TO {reader.role}"
    )
    box.sql(f"CREATE VIEW {{seen}} AS SELECT * FROM {{points}} WHERE {condition}")
    assert (box.run("seen", k=3).warnings == ()) == shared == can_read(reader, "seen_clusters")


def test_moves_are_not_shared_past_the_policies_of_the_clusters_table(box, way, role):
    box.fit(GROUPS, 3)
    reader = role("reader")
    box.sql(f"GRANT SELECT ON {{points_clusters}} TO {reader.role}")
    box.sql("ALTER TABLE {points_clusters} ENABLE ROW LEVEL SECURITY")
    Nights(box, way).refresh()
    assert not can_read(reader, "points_moves")


@pytest.mark.parametrize("where", [None, "a >= 0"])
def test_a_right_to_the_named_columns_is_enough(box, way, role, where):
    box.points(GROUPS, secret=[1.0] * 10)
    analyst = role("analyst")
    box.sql(f"GRANT SELECT (id, a) ON {{points}} TO {analyst.role}")
    assert analyst.run(k=3, where=where).key == ("id",)
    assert Nights(analyst, way).refresh().fitted_rows == 10


def test_replace_keeps_the_policies_and_grants_of_a_table_that_the_user_extended(box, role):
    box.fit(GROUPS, 3)
    reader = role("reader")
    box.sql("ALTER TABLE {points_clusters} ADD note TEXT, ENABLE ROW LEVEL SECURITY")
    box.sql("CREATE POLICY few ON {points_clusters} USING (id < 2)")
    box.sql(f"GRANT SELECT ON {{points_clusters}} TO {reader.role}")
    box.run(k=2, replace=True)
    assert len(reader.read("points_clusters")) == 2


# Inheritance and partitions


@pytest.mark.parametrize("parent", ["clusters", "centroids"])
def test_a_table_that_inherits_from_an_output_keeps_its_rows(box, way, parent, tmp_path):
    box.fit(GROUPS, 3)
    nights = Nights(box, way)
    box.sql(f"CREATE TABLE {{archive}} () INHERITS ({{points_{parent}}})")
    box.sql(f"INSERT INTO {{archive}} SELECT * FROM ONLY {{points_{parent}}}")
    before = box.read("archive")
    assert nights.refresh().moved_rows == 0
    box.db.label("points", 1, "Bronze")
    assert box.db.report("points", tmp_path / "r.html").rows == 10
    box.sql("ALTER TABLE {points} ADD b INTEGER DEFAULT 1")
    with pytest.raises(InputError, match="would change .*archive"):
        box.run(cols="a,b", k=3, replace=True)
    assert box.read("archive") == before


def partitioned(box, second="high"):
    box.sql("CREATE TABLE {points} (id INTEGER PRIMARY KEY, a FLOAT8) PARTITION BY RANGE (id)")
    box.sql("CREATE TABLE {low} PARTITION OF {points} FOR VALUES FROM (0) TO (5)")
    box.sql(f"CREATE TABLE {{{second}}} PARTITION OF {{points}} FOR VALUES FROM (5) TO (10)")
    reload(box, GROUPS)


@pytest.mark.parametrize("where", [None, "id < 5"])
def test_a_partition_of_the_source_is_never_replaced(box, where):
    partitioned(box, "points_clusters")
    with pytest.raises(InputError, match="a part of it"):
        box.run(k=2, where=where, replace=True)
    assert len(box.read("points")) == 10


@pytest.mark.parametrize("marker", ["all_rows", "GROUP BY cluster", "DELETE FROM"])
def test_a_partition_that_is_attached_during_the_run_is_noticed(box, marker):
    partitioned(box)
    box.run(k=3)
    box.sql("CREATE TABLE {late} (LIKE {points} INCLUDING ALL); INSERT INTO {late} VALUES (10, 60)")
    box.sql("UPDATE {points} SET a = 4 WHERE id = 0")
    before = published(box)
    with box.second() as other:
        attach = "ALTER TABLE {points} ATTACH PARTITION {late} FOR VALUES FROM (10) TO (20)"
        once_during(box, marker, lambda: other.sql(attach))
        with pytest.raises(BusyError, match="changed during the run"):
            box.db.refresh("points")
    assert published(box) == before
    assert box.db.refresh("points").rows == 11


def test_a_schema_that_is_swapped_during_the_run_is_noticed(box):
    live, staged = f"{box.schema}_live", f"{box.schema}_staged"
    box.points(GROUPS)
    for schema, shift in ((live, 0), (staged, 1)):
        box.sql(
            f"CREATE SCHEMA {schema}; CREATE TABLE {schema}.c AS SELECT id, a + {shift} AS a FROM {{points}}"
        )
    swap = "; ".join(
        f"ALTER SCHEMA {a} RENAME TO {b}"
        for a, b in [(live, f"{live}2"), (staged, live), (f"{live}2", staged)]
    )
    with box.second() as other:
        once_during(box, "GROUP BY cluster", lambda: other.sql(swap))
        with pytest.raises(BusyError, match="during the run"):
            box.db.run(f"{live}.c", "a", 3, init="first")
    assert "c_clusters" not in box.tables()
    box.sql(f"DROP SCHEMA {live}, {staged} CASCADE")


def test_a_primary_key_does_not_bind_a_table_that_inherits(box, way):
    box.points(GROUPS)
    box.sql("ALTER TABLE {points} ADD PRIMARY KEY (id)")
    box.run(k=3)
    nights = Nights(box, way)
    box.sql("CREATE TABLE {more} () INHERITS ({points}); INSERT INTO {more} VALUES (1, 1)")
    nights.refused("id is NULL or repeated")


# Readers, while a column's type changes


def outgrow(box, kind, key):
    box.sql(
        f"ALTER TABLE {{points}} ALTER id TYPE {kind}; INSERT INTO {{points}} VALUES ({key}, 1)"
    )


@pytest.mark.slow
def test_an_older_snapshot_never_finds_the_output_empty(box):
    box.fit(GROUPS, 3)
    outgrow(box, "BIGINT", 2**40)
    with box.second() as reader:
        reader.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with pytest.raises(BusyError, match="would then look empty"):
            box.db.refresh("points")
        assert len(reader.read("points_clusters")) == 10
    assert box.db.refresh("points").rows == 11


def test_new_readers_do_not_queue_behind_a_wait_for_an_old_one(box):
    box.create(
        "points", {"id": "VARCHAR(2)", "a": "FLOAT"}, [(str(i), a) for i, a in enumerate(GROUPS)]
    )
    box.run(k=3)
    outgrow(box, "VARCHAR(20)", "'a long key'")
    with box.second() as old, box.second() as new, ThreadPoolExecutor(1) as pool:
        old.sql("BEGIN; SELECT FROM {points_clusters}")
        new.sql("SET lock_timeout = '5s'")
        waiting = (
            "SELECT FROM pg_locks WHERE NOT granted AND relation = '{points_clusters}'::regclass"
        )
        refreshing = pool.submit(box.db.refresh, "points")
        servers.wait_until(lambda: new.sql(waiting))
        assert len(new.read("points_clusters")) == 10
        old.sql("COMMIT")
        assert refreshing.result().rows == 11


# Waiting


@pytest.mark.parametrize("command", ["run", "refresh", "predict", "choose_k"])
def test_the_time_limit_covers_the_first_look_at_the_source(box, command):
    box.fit(GROUPS, 3)
    table = box.ref("points")
    arguments = {"refresh": {"model": "points"}, "predict": {"model": "points", "table": table}}
    with box.second() as loader:
        loader.sql("BEGIN; TRUNCATE {points}")
        with pytest.raises(DatabaseError, match="Cancelled after 0.3 s"):
            getattr(box.db, command)(
                **arguments.get(command, {"table": table, "cols": "a", "k": 3}), timeout=0.3
            )


def test_a_run_that_waits_for_its_source_is_running(box):
    box.fit(GROUPS, 3)
    with box.second() as loader, box.second() as other, ThreadPoolExecutor(1) as pool:
        loader.sql("BEGIN; LOCK TABLE {points}")
        refreshing = pool.submit(box.db.refresh, "points")
        servers.wait_until(lambda: other.sql("SELECT FROM pg_locks WHERE NOT granted"))
        assert other.db.runs("points")[0].status == "running"
        loader.sql("COMMIT")
        assert refreshing.result().rows == 10


@pytest.mark.parametrize("table", ["points", "points_clusters", "kmeans_format"])
def test_a_shorter_lock_limit_is_kept(box, way, table):
    box.fit(GROUPS, 3)
    nights = Nights(box, way)
    box.sql("SET lock_timeout = '50ms'; SET statement_timeout = '20s'")
    with box.second() as holder:
        holder.sql(f"BEGIN; LOCK TABLE {{{table}}}")
        with pytest.raises(BusyError, match="lock timeout"):
            nights.refresh()


@pytest.mark.parametrize("table", ["points", "points_clusters", "kmeans_format"])
def test_the_lock_limit_holds_before_the_transaction_and_in_it(box, monkeypatch, table):
    box.fit(GROUPS, 3)
    monkeypatch.setattr("kmeans_sql.backends.postgresql.session.LOCK_SECONDS", 0.05)
    with box.second() as holder:
        holder.sql(f"BEGIN; LOCK TABLE {{{table}}}")
        with pytest.raises(BusyError, match="lock timeout"):
            box.run(k=3)


@pytest.mark.slow
def test_the_time_limit_ends_a_wait_on_a_connection_that_stalls(box, monkeypatch):
    box.fit(GROUPS, 3)
    monkeypatch.setattr("kmeans_sql.backends.deadline.GRACE_SECONDS", 0.2)
    before = published(box)
    with servers.relay(sqlalchemy.make_url(box.url)) as (url, stall):
        through = Sandbox("postgresql", url, box.schema)
        once_during(through, "DELETE FROM", stall.set)
        with closing(through.db), pytest.raises(DatabaseError, match="Cancelled after 2 s"):
            through.db.refresh("points", timeout=2)
    assert published(box) == before


# Messages in place of tracebacks


def test_a_sql_ascii_database_works(box):
    box.sql(f"CREATE DATABASE {box.schema} ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    url = sqlalchemy.make_url(box.url).set(database=box.schema)
    other = Sandbox("postgresql", url.render_as_string(hide_password=False))
    try:
        assert sizes_of(other.fit([1, 2, 9], 2, labels="São,Ouro")) == [2, 1]
        assert other.db.refresh("points").clusters[0].label == "São"
    finally:
        other.disconnect()
        box.sql(f"DROP DATABASE {box.schema} WITH (FORCE)")


def test_a_server_whose_version_sqlalchemy_cannot_read(box):
    box.sql(f"CREATE DATABASE {box.schema}")
    url = sqlalchemy.make_url(box.url).set(database=box.schema, drivername="postgresql+psycopg")
    other = Sandbox("postgresql", url.render_as_string(hide_password=False))
    try:
        other.sql(
            "CREATE OR REPLACE FUNCTION pg_catalog.version() RETURNS text LANGUAGE sql AS 'SELECT ''Odd'''"
        )
        other.disconnect()
        assert other.fit([1, 2, 9], 2).rows == 3
        with pytest.raises(InputError, match="Pass the URL"):
            kmeans_sql.connect(sqlalchemy.create_engine(url))
    finally:
        other.disconnect()
        box.sql(f"DROP DATABASE {box.schema} WITH (FORCE)")


def test_a_signal_between_sending_a_statement_and_waiting_for_it(box, monkeypatch):
    box.fit(GROUPS, 3)
    engine, send = box.db.engine, box.db.engine._send

    def interrupted(sql):
        if "all_rows" not in sql:
            return send(sql)
        engine.connection.pgconn.send_query(b"SELECT pg_sleep(60)")
        time.sleep(0.1)
        raise KeyboardInterrupt

    monkeypatch.setattr(engine, "_send", interrupted)
    with pytest.raises(KeyboardInterrupt):
        box.db.refresh("points")
    assert box.read("kmeans_runs", "status") == [("interrupted",), ("succeeded",)]


def test_a_password_in_a_query_is_never_shown(box):
    box.points(GROUPS)
    query = f"SELECT * FROM {box['points']} WHERE 'host=h password=hunter2 user=u' <> 'password=''hunter2 too'''"
    fit = ["run", "--query", query, "--cols", "a", "--model", "m", "--echo", "--k"]
    said = [
        box.cli(*fit, 3),
        box.cli("refresh", "m", "--echo"),
        box.cli(*[word.replace("SELECT *", "SELECT id, a") for word in fit], 3, code=2),
        *(box.cli(*words) for words in (["show", "m"], ["models", "--json"], ["runs"])),
        *(box.cli("sql", *words) for words in (["predict", "m"], ["install", "--model", "m"])),
    ]
    assert ["hunter2" in done.stdout + done.stderr for done in said] == [False] * 8
    assert "Put it back" in said[-1].stderr


def test_a_column_named_like_a_password_is_printed_as_it_is(box):
    box.points(GROUPS, has_password=[1.0] * 10)
    box.run(k=3, where="has_password = 1")
    assert len(box.db.engine.query(box.json("sql", "predict", "points")["sql"])) == 10
