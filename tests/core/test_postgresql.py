"""What only a PostgreSQL server can get wrong: rights, pools, locks and secrets."""

import subprocess
import sys
import threading

import pytest
import sqlalchemy

import kmeans_sql
from kmeans_sql import BusyError, DatabaseError, InputError
from tests.core.test_publishing import once_during
from tests.support import servers
from tests.support.needs import need
from tests.support.sandbox import Sandbox, sizes_of

pytestmark = pytest.mark.engines("postgresql")


def text(url):
    return url.render_as_string(hide_password=False)


@pytest.fixture
def analyst(box):
    """A plain role that may use the schema, and nothing more."""
    box.sql(f"CREATE ROLE {box.schema} LOGIN PASSWORD 'hunter2secret'")
    box.sql(f"GRANT USAGE ON SCHEMA {box.schema} TO {box.schema}")
    url = sqlalchemy.make_url(box.url).set(username=box.schema, password="hunter2secret")
    other = Sandbox("postgresql", text(url), box.schema)
    yield other
    other.disconnect()
    box.sql(f"DROP OWNED BY {box.schema} CASCADE; DROP ROLE {box.schema}")


def test_select_is_enough_to_look_and_create_is_enough_to_write(box, analyst):
    box.points([1, 2, 9])
    box.sql(f"GRANT SELECT ON {{points}} TO {box.schema}")
    assert sizes_of(analyst.run(k=2, where="a > 0", no_write=True)) == [2, 1]
    with pytest.raises(DatabaseError, match="permission denied"):
        analyst.run(k=2)
    box.sql(f"GRANT CREATE ON SCHEMA {box.schema} TO {box.schema}")
    done = analyst.cli("run", "--table", box.ref("points"), "--cols", "a", "--k", 2, "--echo")
    assert "hunter2secret" not in done.stdout + done.stderr + str(box.read("kmeans_models"))
    assert box.labels() == [1, 1, 2]


def test_a_grant_survives_a_rerun_with_other_columns(box, analyst):
    box.fit([(1, 1), (2, 1), (9, 0)], 2)
    box.sql(f"GRANT SELECT ON {{points_clusters}} TO {box.schema}")
    box.run(k=3)
    assert analyst.labels() == [1, 2, 3]


def test_a_cascading_foreign_key_is_not_allowed_to_empty_a_users_table(box):
    box.fit([1, 2, 9], 2)
    box.sql("ALTER TABLE {points_clusters} ADD PRIMARY KEY (id)")
    box.sql("CREATE TABLE {notes} (id INTEGER REFERENCES {points_clusters} ON DELETE CASCADE)")
    box.sql("INSERT INTO {notes} VALUES (1)")
    with pytest.raises(InputError, match="notes"):
        box.run(k=2)
    assert box.read("notes") == [(1,)]


@pytest.mark.parametrize("source", ["points", "seen"])
def test_a_reload_that_began_first_is_waited_for(box, source):
    box.points([1, 2, 9])
    box.sql("CREATE VIEW {seen} AS SELECT * FROM {points}")
    with box.second() as loader:
        commit = threading.Timer(0.5, loader.sql, ["COMMIT"])

        def reload():
            loader.sql(
                "BEGIN; TRUNCATE {points}; INSERT INTO {points} VALUES (1, 1), (2, 8), (3, 9)"
            )
            commit.start()

        once_during(box, "'started'", reload)
        assert sizes_of(box.run(source, k=2)) == [1, 2]
        commit.join()


def test_a_run_whose_snapshot_predates_another_run_does_not_double_the_rows(box):
    box.fit([1, 2, 9], 2)
    with box.second() as rival:
        once_during(box, "::regclass::oid", lambda: rival.run(k=3))
        with pytest.raises(BusyError):
            box.run(k=2)
    assert box.labels() == [1, 2, 3]


def test_pgbouncer_in_transaction_mode_is_left_as_it_was(box):
    need(servers.find_program("pgbouncer"), "pgbouncer")
    box.points([1, 2, 9])
    leftovers = (
        "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding') UNION ALL SELECT name FROM pg_prepared_statements "
        "UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema() "
        "UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
    )
    with servers.pgbouncer(sqlalchemy.make_url(box.url)) as url:
        pooled = Sandbox("postgresql", text(url), box.schema)
        for _ in range(2):
            assert sizes_of(pooled.run(k=2)) == [2, 1]
        assert pooled.sql(leftovers) == []
        pooled.disconnect()


def test_a_read_only_connection_is_named(box):
    box.points([1, 2, 9])
    url = sqlalchemy.make_url(box.url).update_query_dict(
        {"options": "-c default_transaction_read_only=on"}
    )
    with (
        kmeans_sql.connect(text(url), schema=box.schema) as db,
        pytest.raises(InputError, match="read-only"),
    ):
        db.run(box.ref("points"), "a", 2)


def test_an_engine_is_borrowed_and_given_back(box):
    box.points([1, 2, 9])
    engine = sqlalchemy.create_engine(
        sqlalchemy.make_url(box.url).set(drivername="postgresql+psycopg"), pool_size=1
    )
    with kmeans_sql.connect(engine) as db:
        assert db.run(box.ref("points"), "a", 2, schema=box.schema).rows == 3
    with engine.connect() as connection:
        connection.exec_driver_sql(f"DELETE FROM {box['points']}")
        connection.rollback()
    engine.dispose()
    assert len(box.read("points")) == 3


def test_other_spellings_of_the_url(box, monkeypatch):
    url = sqlalchemy.make_url(box.url)
    for scheme in ("postgres", "postgresql+psycopg2"):
        with kmeans_sql.connect(text(url.set(drivername=scheme))) as db:
            assert db.engine.value("SELECT current_database()") == url.database
    for name, value in {
        "HOST": url.host,
        "PORT": url.port or 5432,
        "USER": url.username,
        "PASSWORD": url.password or "",
        "DATABASE": url.database,
    }.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    monkeypatch.setenv("KMEANS_SQL_URL", "postgresql://")
    with kmeans_sql.connect() as db:
        assert db.engine.value("SELECT current_database()") == url.database


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/shop", 3),
        ("postgresql://me@127.0.0.1:{port}/shop?password=hunter2", 3),
        ("postgresql://me@127.0.0.1:{port}/shop?sslmode=disable;password=hunter2", 3),
        ("postgresql://me@127.0.0.1:{port}/shop;password=hunter2", 3),
        ("postgresql://me:x@hunter2@127.0.0.1:{port}/shop", 2),
        ("postgresql://me:hunter2/shop", 2),
        ("mysql://me:hunter2@127.0.0.1:{port}/shop", 2),
        ("host=127.0.0.1 password=hunter2", 2),
    ],
)
def test_no_password_in_a_connection_error(engine_name, url, code):
    command = [
        sys.executable,
        "-m",
        "kmeans_sql",
        "demo",
        "--url",
        url.format(port=servers.free_port()),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (code, 1)
    assert "hunter2" not in done.stderr
