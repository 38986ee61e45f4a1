"""The stored format. `formats/N.json` is a dump of format N, and is never edited once released."""

import json
import re
from datetime import date, datetime
from pathlib import Path

import pytest

from kmeans_sql import InputError
from kmeans_sql.backends.bookkeeping import AddColumn, CreateTable, DropColumn, Field, InsertRow
from kmeans_sql.store import migrations
from tests.nightly.helpers import GROUPS, published

DUMPS = Path(__file__).parent / "formats"
CURRENT = len(migrations.MIGRATIONS)


def install(box, monkeypatch, version):
    """Make the bookkeeping tables as the release with this format did."""
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:version])
        migrations.migrate(box.db.engine, box.table("").schema)


def typed(name, value):
    kind = date if name == "as_of" else datetime if name.endswith("_at") else None
    return kind.fromisoformat(value) if kind else value


def structure(box):
    engine, tables = box.db.engine, sorted(t for t in box.tables() if t.startswith("kmeans_"))
    return {
        name: (engine.table_columns(box.table(name)), engine.primary_key(box.table(name)))
        for name in tables
    }


@pytest.mark.parametrize("version", range(1, CURRENT + 1))
def test_a_dump_loads_and_predicts_the_same(box, monkeypatch, version):
    dump = json.loads((DUMPS / f"{version}.json").read_text("utf-8"))
    install(box, monkeypatch, version)
    for table, rows in dump["tables"].items():
        values = [[typed(name, value) for name, value in row.items()] for row in rows]
        box.bookkeeping.insert(table.removeprefix("kmeans_"), list(rows[0]), values)
    for _ in ("as it is", "upgraded"):
        for case in dump["predictions"]:
            found = box.db.predict("shop", case["values"])
            expected = case["cluster_id"], case["cluster_label"]
            assert (found.cluster_id, found.cluster_label) == expected
            assert found.distance == pytest.approx(case["distance"], rel=1e-12)
        box.db.upgrade()
    shown = box.db.show("shop")
    assert (shown.status, sum(c.size for c in shown.clusters)) == ("succeeded", shown.rows)


@pytest.mark.parametrize("version", range(1, CURRENT + 1))
def test_migrated_equals_freshly_installed(box, monkeypatch, version):
    box.fit(GROUPS, 2)
    fresh = structure(box)
    for table in fresh:
        with box.db.engine.transaction():
            box.db.engine.drop_table(box.table(table))
    install(box, monkeypatch, version)
    box.db.upgrade()
    assert structure(box) == fresh
    assert box.read("kmeans_format")[-1] == (CURRENT,)


def test_a_later_migration_is_applied_to_a_stored_model(box, monkeypatch):
    box.fit(GROUPS, 2, init="first")
    later = [
        AddColumn("models", Field("note", "text")),
        AddColumn("models", Field("spare", "INTEGER")),
        DropColumn("models", "spare"),
        CreateTable("notes", ["note_id"], [Field("note_id", "INTEGER", required=True)]),
        InsertRow("notes", {"note_id": 7}),
    ]
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, ("later", later)])
    assert box.db.refresh("points").moved_rows == 0
    assert box.columns("kmeans_models")[-1] == "note"
    assert box.read("kmeans_models", "model, note") == [("points", None)]
    assert (box.read("kmeans_notes"), box.read("kmeans_format")[-1]) == ([(7,)], (CURRENT + 1,))


def test_a_newer_format_is_refused_untouched(box):
    box.fit(GROUPS, 2)
    box.bookkeeping.insert("format", ["version"], [[CURRENT + 1]])
    before, db = (published(box), box.read("kmeans_runs")), box.db
    for command in (
        lambda: box.run(k=2, model="other"),
        lambda: db.refresh("points"),
        lambda: db.predict("points", "a=1"),
        lambda: db.label("points", 1, "x"),
        lambda: db.drop("points"),
        db.models,
        db.runs,
    ):
        with pytest.raises(InputError, match="Upgrade kmeans-sql"):
            command()
    assert (published(box), box.read("kmeans_runs")) == before


@pytest.mark.engines("duckdb")
def test_every_column_is_documented(box):
    box.fit(GROUPS, 2)
    page = (Path(__file__).parents[2] / "docs" / "stored-format.md").read_text("utf-8")
    for table in structure(box):
        section = page.partition(f"### `{table}`")[2].partition("\n#")[0]
        assert set(box.columns(table)) <= set(re.findall(r"`(\w+)`", section)), table


def test_an_option_of_a_later_release_stops_only_its_own_model(box):
    box.fit(GROUPS, 2, init="first")
    box.run(k=2, init="first", model="other")
    for model, value in (("points", ["store"]), ("other", [])):
        match = {"model": model}
        ((stored,),) = box.bookkeeping.select("versions", "definition", match)
        later = json.dumps(json.loads(stored) | {"new_option": value})
        box.bookkeeping.update("versions", match, {"definition": later})
    assert [model.model for model in box.db.models()] == ["other", "points"]
    assert box.db.predict("other", "a=1").cluster_id == 1
    for command in (lambda: box.db.refresh("points"), lambda: box.db.predict("points", "a=1")):
        with pytest.raises(InputError, match="--new-option.*Upgrade"):
            command()
