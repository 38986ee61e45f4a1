"""`install` and `uninstall`, and the scripts that do the same in each engine's own client."""

import os
from pathlib import Path

import pytest

from kmeans_sql.errors import InputError, KMeansError
from tests.nightly.helpers import listed_moves
from tests.procedures.calling import routine, st_kmeans
from tests.procedures.clients import run_script
from tests.support import reference

pytestmark = pytest.mark.not_on("spark", reason="it has no procedures")
ROOT = Path(__file__).parents[2]
FOREIGN = {
    "duckdb": ["CREATE MACRO DIST(a) AS 42", "CREATE MACRO st_kmeans(a) AS TABLE SELECT 42"],
    "postgresql": [
        "CREATE FUNCTION {dist}(a integer) RETURNS integer LANGUAGE sql AS 'SELECT 42'",
        "CREATE FUNCTION {st_kmeans}(a integer) RETURNS integer LANGUAGE sql AS 'SELECT 42'",
    ],
    "mssql": [
        "CREATE FUNCTION {DIST}(@a INT) RETURNS INT AS BEGIN RETURN 42 END",
        "CREATE PROCEDURE {ST_KMEANS} @a INT AS SELECT 42",
    ],
}


def lower(names):
    return [name.lower() for name in names]


def committed(box, script):
    """The file in sql/. A test cannot choose its default schema on SQL Server."""
    if box.name == "mssql":
        return getattr(box.db, f"sql_{script}")()
    return (ROOT / "sql" / box.dialect.name / f"{script}.sql").read_text()


def test_uninstall_removes_only_what_was_installed(box):
    box.fit([1, 2, 9], 2)
    box.sql(FOREIGN[box.name][0])
    tables = box.tables()
    assert lower(box.db.install(dims=1)) == ["dist1", "st_kmeans1"]
    assert lower(box.db.install(dims=3)) == ["dist3", "st_kmeans3"]
    assert lower(box.db.uninstall(dims=3)) == ["dist3", "st_kmeans3"]
    assert st_kmeans(box, "points", "a", 2, 1) == [(1.5, 1), (9, 2)]
    assert lower(box.db.uninstall()) == ["dist1", "st_kmeans1"]
    assert box.db.uninstall() == []
    assert box.sql(f"SELECT {routine(box, 'DIST')}(1)") == [(42,)]
    assert box.tables() == tables


@pytest.mark.parametrize("which", [0, 1], ids=["dist", "st_kmeans"])
def test_someone_elses_routine_is_never_replaced(box, which):
    box.sql(FOREIGN[box.name][which])
    with pytest.raises(InputError, match="kmeans-sql did not install it"):
        box.db.install()
    assert "kmeans-sql did not install it" in run_script(box, committed(box, "install"))
    run_script(box, committed(box, "uninstall"))
    assert box.db.uninstall() == []
    theirs = routine(box, "ST_KMEANS")
    call = f"EXEC {theirs} 1" if box.name == "mssql" else f"SELECT * FROM {theirs}(1)"
    assert box.sql(call if which else f"SELECT {routine(box, 'DIST')}(1)") == [(42,)]


def test_the_scripts_install_upgrade_and_uninstall(box):
    box.points([(0, 0), (2, 2)])
    for _ in range(2):
        assert "error" not in run_script(box, committed(box, "install")).lower()
        assert st_kmeans(box, "points", "ab", 1, 1) == [(1, 1, 1)]
    for _ in range(2):
        assert "error" not in run_script(box, committed(box, "uninstall")).lower()
        assert box.db.uninstall() == []


@pytest.mark.engines("postgresql", "mssql", reason="a refresh cannot be a procedure")
def test_the_printed_refresh_installs_by_itself(box):
    box.fit([1, 2, 9], 2)
    for _ in range(2):
        assert "error" not in run_script(box, box.db.sql_install(model="points")).lower()
    box.sql("INSERT INTO {points} VALUES (3, 10)")
    box.sql("EXEC {points_refresh}" if box.name == "mssql" else "CALL {points_refresh}()")
    assert listed_moves(box) == [(3, None, 2)]
    run_script(box, box.db.sql_uninstall(model="points"))
    assert box.db.uninstall() == []


@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
def test_a_schema_is_honoured_whatever_its_name(box):
    schema = f'd\'Or "{os.urandom(4).hex()}" $body$'
    quoted = box.dialect.quote(schema)
    box.points([(0, 0), (2, 2)])
    box.sql(f"CREATE SCHEMA {quoted}")
    try:
        assert "error" not in run_script(box, box.db.sql_install(schema=quoted)).lower()
        assert box.db.uninstall() == []
        assert box.sql(
            f"SELECT * FROM {quoted}.st_kmeans('{box.ref('points')}', 'a', 'b', 1, 1)"
        ) == [(1, 1, 1)]
        assert box.db.uninstall(schema=quoted) == ["dist", "st_kmeans"]
    finally:
        box.sql(f"DROP SCHEMA {quoted} CASCADE")


@pytest.mark.engines("postgresql")
def test_no_superuser_is_needed_grants_survive_and_rights_are_the_callers(box):
    owner, caller = (f"{box.schema}_{role}" for role in ("owner", "caller"))
    box.sql(
        f"CREATE ROLE {owner}; CREATE ROLE {caller}; GRANT ALL ON SCHEMA {box.schema} TO {owner}, {caller}"
    )
    try:
        box.sql(f"SET ROLE {owner}")
        box.points([(0, 0), (2, 2)])
        box.db.install()
        box.sql(
            f"REVOKE ALL ON FUNCTION {{st_kmeans}} FROM PUBLIC; GRANT EXECUTE ON FUNCTION {{st_kmeans}} TO {caller}"
        )
        box.db.install()
        acl = (
            f"SELECT proacl::text[] FROM pg_proc WHERE oid = '{routine(box, 'st_kmeans')}'::regproc"
        )
        assert box.sql(acl) == [([f"{owner}=X/{owner}", f"{caller}=X/{owner}"],)]
        box.sql(f"SET ROLE {caller}")
        with pytest.raises(KMeansError, match="permission denied for table points"):
            st_kmeans(box, "points", "ab", 1)
        box.sql(f"SET ROLE {owner}; GRANT SELECT ON {{points}} TO {caller}; SET ROLE {caller}")
        assert len(st_kmeans(box, "points", "ab", 1)) == 2
    finally:
        box.sql(f"RESET ROLE; DROP OWNED BY {owner}, {caller}; DROP ROLE {owner}, {caller}")


def test_the_steps_are_one_iteration(box):
    points, start = reference.blobs(40, 3, 2, seed=0), [[0, 0, 0], [1, 5, -2]]
    floats = dict.fromkeys(["x1", "x2", "x3"], "FLOAT")
    box.create("points", floats, points.tolist())
    box.create(
        "centers", {"cluster": "INTEGER", **floats}, [[i + 1, *c] for i, c in enumerate(start)]
    )
    script = box.db.sql_steps(dims=3, k=2)
    for table in ("points", "centers"):
        script = script.replace(f"FROM {table} AS", f"FROM {box[table]} AS")
    assigned, update, farthest = (box.db.engine.query(sql) for sql in script.split(";\n"))
    distances = reference.distances(points, reference.np.array(start))
    assert [row[-1] - 1 for row in assigned] == list(distances.argmin(axis=1))
    for _, cluster, _, _, *mean in update:
        assert mean == pytest.approx(points[distances.argmin(axis=1) == cluster - 1].mean(axis=0))
    assert farthest[0][-1] == pytest.approx(distances.min(axis=1).max() ** 2)


@pytest.mark.engines(
    "duckdb", "postgresql", reason="its setup is written in DuckDB's and PostgreSQL's SQL"
)
def test_the_commands(box):
    box.points([(0, 0), (2, 2)])
    assert box.json("install") == {"installed": ["dist", "st_kmeans"]}
    assert st_kmeans(box, "points", "ab", 1, 1) == [(1, 1, 1)]
    assert "Removed dist, st_kmeans" in box.cli("uninstall").stdout
    assert "not both" in box.cli("install", "--dims", 3, "--model", "m", code=2).stderr
    for options, message in [
        ({"dims": 0}, "--dims takes"),
        ({"dims": 201}, "at most"),
        ({"model": "m"}, "no model m|kmeans-sql refresh"),
    ]:
        with pytest.raises(InputError, match=message):
            box.db.install(**options)
