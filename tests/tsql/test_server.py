"""What is particular to SQL Server, on the server at KMEANS_SQL_TEST_MSSQL_URL."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import pytest
import sqlalchemy

import kmeans_sql
from kmeans_sql.errors import BusyError, DatabaseError, InputError
from tests.engines.mssql import is_babelfish
from tests.support.sandbox import centers_of, sizes_of
from tests.support.servers import free_port

server = pytest.mark.engines("mssql")
QUICK = {"init": "first", "scale": "none"}


@contextmanager
def locked(box):
    """A table `points` that cannot be read, since another transaction has it locked."""
    box.points([1, 2, 8, 9])
    with box.second() as writer:
        writer.sql("BEGIN TRANSACTION; ALTER TABLE {points} ADD held INT")
        yield
        writer.sql("ROLLBACK")


@server
def test_an_identity_key_and_a_column_that_later_holds_null(box):
    box.sql("CREATE TABLE {t} (Id INT IDENTITY PRIMARY KEY, a INT NOT NULL)")
    box.sql("INSERT INTO {t} (a) VALUES (1), (2), (9)")
    assert box.run("t", "a", 2, **QUICK).key == ("Id",)
    box.sql("DROP TABLE {t}; CREATE TABLE {t} (Id INT IDENTITY(7, 1) PRIMARY KEY, a BIGINT)")
    box.sql("INSERT INTO {t} (a) VALUES (1), (NULL), (9000000000)")
    box.run("t", "a", 2, **QUICK)
    assert box.read("t_clusters", "Id, a, cluster_id") == [(7, 1, 1), (8, None, None), (9, 9e9, 2)]


@server
def test_a_key_keeps_its_collation_and_categories_ignore_it(box):
    columns = {"code": "VARCHAR(3) COLLATE Latin1_General_CS_AS", "kind": "CHAR(4)"}
    box.create("t", columns, [("a", "x"), ("A", "X"), ("b", "x")])
    result = box.run("t", "kind", 2, categorical="kind", **QUICK)
    assert result.key == ("code",)
    assert sorted(centers_of(result)) == [["X"], ["x"]]
    assert box.sql("SELECT COUNT(DISTINCT code) FROM {t_clusters}") == [(3,)]


@server
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("FLOAT", ["1000001", "1000002", "0.5"]),
        ("MONEY", ["1.0001", "1.0002", "1.0003"]),
        ("DATETIME", ["2024-01-01T00:00:01", "2024-01-01T00:00:02", "2024-01-01T00:00:03"]),
    ],
)
def test_close_values_stay_different_categories(box, kind, values):
    box.create("t", {"a": kind})
    box.sql("INSERT INTO {t} VALUES " + ", ".join(f"(CAST('{v}' AS {kind}))" for v in values))
    result = box.run("t", "a", 3, categorical="a", no_write=True, **QUICK)
    found = sorted(center[:19].replace(" ", "T") for (center,) in centers_of(result))
    assert found == sorted(values)


@server
def test_a_label_may_grow_and_hold_a_backslash_before_a_line_break(box):
    box.fit([1, 9], 2, labels=["a", "b"], init="first")
    box.db.label("points", 1, "much longer\\\nthan before")
    assert box.read("points_clusters", "id, cluster_label")[0][1] == "much longer\\\nthan before"


@server
def test_a_subquery_may_have_a_common_table_expression_and_an_order(box):
    engine = box.db.engine
    query = "WITH two AS (SELECT 1 AS a UNION ALL SELECT 2) SELECT a FROM two ORDER BY a"
    with engine.transaction():
        copy = engine.scratch(f"SELECT a FROM ({query}) AS q", large=True)
        engine.create_table(box.table("t"), f"SELECT a FROM ({query}) AS q")
    assert copy.rows == engine.count(f"({query})") == len(box.read("t")) == 2


@server
def test_a_model_of_a_query_with_a_common_table_expression(box):
    box.points([1, 2, 8, 9, 50])
    query = (
        f"WITH low AS (SELECT * FROM {box['points']} WHERE a < 50) SELECT * FROM low ORDER BY a;"
    )
    for _ in range(2):
        result = box.db.run(query=query, where="id > 0", model="m", cols="a", k=2, **QUICK)
        assert sizes_of(result) == [1, 2]
    assert box.db.predict("m").rows == 3
    assert len(box.db.engine.connection.send(box.db.sql_predict("m"))[1]) == 3


@server
@pytest.mark.parametrize(("columns", "blocks"), [("id, b", True), ("*", True), ("id, a", False)])
def test_a_view_keeps_the_columns_that_it_uses(box, columns, blocks):
    box.fit([(1, 1), (9, 9)], 2, init="first")
    box.sql(f"CREATE VIEW {{report}} AS SELECT {columns} FROM {{points_clusters}}")
    if blocks:
        with pytest.raises(InputError, match=r"view \S+report .*: b\."):
            box.run(k=2, **QUICK)
    else:
        box.run(k=2, **QUICK)
    assert ("b" in box.columns("points_clusters")) == blocks
    assert len(box.read("report")) == 2


@server
def test_replacing_rows_never_cascades_into_a_users_table(box):
    box.sql("CREATE TABLE {parent} (id INT PRIMARY KEY); INSERT INTO {parent} VALUES (1)")
    box.create("notes", {"id": f"INT REFERENCES {box['parent']} (id) ON DELETE CASCADE"}, [[1]])
    engine = box.db.engine
    with pytest.raises(InputError, match="would change notes"), engine.transaction():
        engine.replace_table(box.table("parent"), "SELECT 1 AS id")
    assert box.read("notes") == [(1,)]


@server
def test_a_model_is_held_until_the_transaction_ends(box):
    box.points([1, 9])
    engine = box.db.engine
    with box.second() as other:
        with engine.transaction():
            assert engine.lock(box.table("").schema, "model points")
            with pytest.raises(BusyError, match="Another run"):
                other.run(k=2, **QUICK)
        assert other.run(k=2, **QUICK).k == 2


@server
def test_a_reader_sees_the_old_rows_or_waits_for_the_new(box):
    box.fit([1, 2, 9], 2, init="first")
    with box.second() as other, ThreadPoolExecutor(1) as pool:
        reads = []

        def read_while_empty(sql, seconds):
            if sql.startswith(f"DELETE FROM {table}"):
                reads.append(pool.submit(other.db.engine.query, select))
                wait(reads, timeout=2)

        table = box["points_clusters"]
        select = f"SELECT cluster_id FROM {table} ORDER BY id"
        box.db.engine.echo = read_while_empty
        box.run(k=3, **QUICK)
        assert reads[0].result() in ([(1,), (1,), (2,)], [(1,), (2,), (3,)])


@server
def test_a_timeout_cancels_the_statement_and_keeps_the_connection(box, monkeypatch):
    # Babelfish notices the cancellation only when the lock limit ends its wait.
    monkeypatch.setattr("kmeans_sql.backends.deadline.GRACE_SECONDS", 60)
    engine = box.db.engine
    with locked(box):
        with (
            pytest.raises(DatabaseError, match="Cancelled"),
            engine.deadline.after(0.5),
            engine.transaction(),
        ):
            engine.count(box["points"])
        assert box.sql("SELECT @@TRANCOUNT") == [(0,)]
    assert engine.count(box["points"]) == 4


@server
def test_ctrl_c_cancels_the_statement_and_undoes_the_writes(box):
    # A process that was started in the background ignores it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    box.create("log", {"a": "INT"})
    engine = box.db.engine
    with locked(box), pytest.raises(KeyboardInterrupt), engine.transaction():
        engine.insert(box.table("log"), ["a"], [[1]])
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        engine.count(box["points"])
    assert box.read("log") == []


@server
def test_a_wrong_password_is_a_short_error_that_does_not_show_it(box):
    url = sqlalchemy.make_url(box.url).set(username="no_such_user", password="Wrong-secret1")
    with pytest.raises(BusyError, match="^Cannot connect to mssql://no_such_user@") as caught:
        kmeans_sql.connect(url.render_as_string(hide_password=False))
    assert not any(junk in str(caught.value) for junk in ("secret", "DB-Lib", "\\n", "\n"))


@server
def test_required_encryption_never_falls_back_to_plain_text(box):
    url = sqlalchemy.make_url(box.url).update_query_dict({"encryption": "require"})
    try:
        db = kmeans_sql.connect(url.render_as_string(hide_password=False))
    except BusyError as error:
        assert is_babelfish() and "add ?encryption=off" in str(error)
    else:
        with db:
            own = "SELECT encrypt_option FROM sys.dm_exec_connections WHERE session_id = @@SPID"
            assert db.engine.value(own) == "TRUE"


@server
def test_a_lent_engine_gets_back_no_connection_with_our_settings(box):
    lent = sqlalchemy.create_engine(sqlalchemy.make_url(box.url).set(drivername="mssql+pymssql"))
    with kmeans_sql.connect(lent) as db:
        assert db.engine.value("SELECT @@LOCK_TIMEOUT") == 30_000
    with lent.connect() as connection:
        assert connection.exec_driver_sql("SELECT @@LOCK_TIMEOUT").scalar() == -1
    lent.dispose()


@server
def test_a_rowversion_is_kept_as_bytes(box):
    box.sql("CREATE TABLE {t} (id INT, a INT, stamp ROWVERSION)")
    box.sql("INSERT INTO {t} (id, a) VALUES (1, 1), (2, 9)")
    for _ in range(2):
        box.run("t", "a", 2, keep="*", **QUICK)
    assert box.read("t_clusters", "id, stamp") == box.read("t", "id, stamp")


def test_a_server_that_is_down_is_a_short_error():
    with pytest.raises(BusyError, match=r"^Cannot connect to \S+: Unable to connect") as caught:
        kmeans_sql.connect(f"mssql://sa:secret@127.0.0.1:{free_port()}/shop")
    assert not any(junk in str(caught.value) for junk in ("secret", "DB-Lib", "\\n", "\n"))
