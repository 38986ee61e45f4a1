"""Databases that the code of 0.1.0 wrote, which is taken from this repository's history."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from kmeans_sql import DatabaseError, InputError, KMeansError, parsing
from kmeans_sql.options import Orders
from kmeans_sql.store.models import find_model
from tests.nightly.helpers import GROUPS, day, published, reload, snapshot
from tests.nightly.test_versions import ORDERS, as_of
from tests.procedures.calling import call
from tests.reports.test_rfm import create, figures, reference

RELEASE = "39446d5"
pytestmark = pytest.mark.slow
FIT = """
db.run(ref("points"), "a", centers="1;11;100", labels="Bronze,Prata,Ouro", max_moved=0.3)
db.label("points", 3, "d'Or")
"""


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    archive = subprocess.run(
        ["git", "archive", RELEASE, "kmeans_sql"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
    )
    if archive.returncode:
        pytest.skip(f"this clone lacks the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())
    return folder


@pytest.fixture
def old(box, release):
    """Runs Python in which `db` is 0.1.0's connection to the same place, and gives its output."""

    def run(code, by=box):
        if box.name == "duckdb":
            box.disconnect()
        prefix = f"{box.schema}." if box.schema else ""
        opening = (
            f"import kmeans_sql; db = kmeans_sql.connect({by.url!r}, schema={box.schema!r})\n"
            f"assert not hasattr(db, 'rollback'); ref = {prefix!r}.__add__\n"
        )
        done = subprocess.run(
            [sys.executable, "-c", f"{opening}{code}\ndb.close()"],
            cwd=release,
            env={**os.environ, "PYTHONPATH": str(release)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_model_opens_whole_and_becomes_version_1(box, old, tmp_path):
    box.points(GROUPS)
    old(FIT)
    reload(box, [11, *GROUPS[1:]])
    shown = json.loads(
        old(
            'import json; db.refresh("points"); print(json.dumps(db.show("points").to_dict(), default=str))'
        )
    )
    box.sql("CREATE VIEW {seen} AS SELECT id, to_cluster_id FROM {points_moves}")
    box.sql("CREATE VIEW {logged} AS SELECT * FROM {kmeans_runs}")
    before, taken, today = published(box), snapshot(box), parsing.today()

    # Reading changes nothing, so it needs no right to write.
    now = box.json("show", "points")
    assert ({name: now[name] for name in shown}, now["version"]) == (shown, 1)
    assert [run["version"] for run in box.json("runs")["runs"]] == [1, None]
    assert box.json("members", "points", "--on", "today")["rows"] == 10
    box.cli("export-model", "points", "--out", tmp_path / "m.json")
    assert published(box) == before

    assert "format 2" in box.cli("upgrade").stdout
    if box.name == "spark":
        box.sql("REFRESH TABLE {points_moves}")  # Another session has rewritten its files.
    assert box.json("show", "points") | {"tables": now["tables"]} == now
    ((*move, listed_on),) = box.read("points_moves")
    assert move == [0, 1, 2, 1] and 0 <= (today - listed_on).days <= 1
    assert (box.read("seen"), len(box.read("logged"))) == ([(0, 2)], 2)
    assert box.db.upgrade() == []

    reload(box, [100, 100, 100, 100, *GROUPS[4:]])
    assert "--max-moved 0.3" in box.cli("refresh", "points", "--frozen", code=4).stderr
    reload(box, GROUPS)
    assert box.db.refresh("points").clusters[2].label == "d'Or"
    assert [row[:4] for row in box.read("points_cluster_history")] == [(0, 2, 1, 2)]
    reload(box, [11, *GROUPS[1:]])
    box.db.rollback("points")
    assert (snapshot(box), published(box)["points_centroids"]) == (
        taken,
        before["points_centroids"],
    )


def test_the_first_refresh_upgrades_every_model_and_procedure(box, old, way):
    box.points(GROUPS)
    other = 'db.run(ref("points"), "a", 2, model="other", init="first")\n'
    old(FIT + other + 'db.install(model="other")' * (way == "procedure"))
    said = box.cli("refresh", "points").stderr
    assert "format 2" in said and box.read("kmeans_versions", "model, version", "1, 2")[0] == (
        "other",
        1,
    )
    if way == "procedure":
        assert "other_refresh was installed anew" in said
        call(box, "other")
        call(box, "other", frozen=True)
        assert box.db.show("other").version == 3


def test_rfm_models_are_recognised_from_their_query(box, old):
    create(box, ORDERS)
    table, query = box.ref("orders"), f"SELECT * FROM {box['orders']}"
    amount = "CASE WHEN total > 0 THEN CAST(total AS FLOAT) END"
    cases = {
        "plain": {"table": table, "amount": "total"},
        "dated": {
            "query": query,
            "amount": amount,
            "order": "ref",
            "where": "who >= 0",
            "as_of": "2023-12-01",
        },
    }
    fits = (
        f'db.rfm(model={n!r}, customer="who", date="placed", k=2, init="first", **{o!r})'
        for n, o in cases.items()
    )
    old("\n".join(fits))
    for name, given in cases.items():
        orders = find_model(box.db.engine, box.schema, name)[1].model.orders
        stored = {"table": f"main.{table}"} if box.name == "duckdb" and name == "plain" else {}
        assert orders == Orders.parse({"customer": "who", "date": "placed", **given, **stored})
        box.db.refresh(name, as_of=as_of(10), force=True)
        assert figures(box, name) == reference(ORDERS, "order" in given, as_of(10))


@pytest.mark.engines("postgresql")
def test_grants_survive_and_no_trigger_sees_an_old_move_again(box, old, role):
    box.points(GROUPS)
    old(FIT + 'db.install(model="points")')
    reload(box, [11, *GROUPS[1:]])
    call(box, "points")
    night, reader, stranger = role("night"), role("reader"), role("stranger")
    box.sql(
        f"GRANT ALL ON ALL TABLES IN SCHEMA {box.schema} TO {night.role};"
        f"GRANT SELECT ON ALL TABLES IN SCHEMA {box.schema} TO {reader.role};"
        f"REVOKE CREATE ON SCHEMA {box.schema} FROM {night.role}, {reader.role};"
        f"REVOKE ALL ON PROCEDURE {{points_refresh}} FROM PUBLIC;"
        f"GRANT EXECUTE ON PROCEDURE {{points_refresh}} TO {night.role};"
        "CREATE FUNCTION {mail}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''mailed''; END';"
        "CREATE TRIGGER mail AFTER INSERT ON {points_moves} FOR EACH ROW EXECUTE FUNCTION {mail}()"
    )
    assert reader.db.show("points").version == 1
    with pytest.raises(DatabaseError, match="owner .* run `kmeans-sql upgrade`"):
        night.db.refresh("points")
    with pytest.raises(InputError, match="kmeans-sql upgrade"):
        box.db.sql_install(model="points")
    box.db.upgrade()
    box.sql("DROP TRIGGER mail ON {points_moves}")
    reload(box, GROUPS)
    call(night, "points", as_of=day(0))
    assert night.db.refresh("points", frozen=True).version == 3
    assert reader.db.members("points", day(0)).rows == len(reader.read("points_clusters"))
    assert len(reader.read("points_cluster_history")) == 1
    for attempt in (lambda: call(stranger, "points"), stranger.db.models):
        with pytest.raises(KMeansError, match="permission denied for (procedure|table)"):
            attempt()


@pytest.mark.engines("postgresql")
def test_what_a_role_cannot_upgrade_is_named(box, old, role):
    box.points(GROUPS)
    old(FIT + 'db.install(model="points"); db.run(ref("points"), "a", 2, model="other")')
    night = role("night")
    box.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA {box.schema} TO {night.role}")
    said = night.cli("refresh", "other").stderr
    assert "Cannot upgrade the model points" in said and "procedure of points refuses" in said
    assert night.db.predict("points", "a=100").cluster_label == "d'Or"
    with pytest.raises(KMeansError, match="another format"):
        call(box, "points")
    box.sql(f"ALTER TABLE {{points_moves}} OWNER TO {night.role}")
    assert "install --model points" in night.cli("refresh", "points").stderr
    box.db.install(model="points")
    call(night, "points")
    assert box.db.show("points").version == 3
