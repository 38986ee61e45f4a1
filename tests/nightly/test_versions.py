"""Versions, `rollback`, and taking a model to another database."""

import json
from datetime import timedelta

import numpy as np
import pytest

import kmeans_sql
from kmeans_sql import GateError, InputError
from kmeans_sql.options import OPTIONS
from tests.nightly.helpers import GROUPS, LABELS, Nights, day, published, reload, snapshot
from tests.reports.test_rfm import END, ROLES, create, figures, reference, rfm
from tests.support.sandbox import Sandbox

VERSION_TABLES = [f"kmeans_version{name}" for name in ("s", "_clusters", "_groups", "_centers")]


def tables(box, model="points"):
    return box.read(f"{model}_clusters"), box.read(f"{model}_centroids")


def test_each_result_is_a_version_that_never_changes(box, way):
    assert box.fit(GROUPS, centers="1;11;100", labels=LABELS).version == 1
    first = {table: set(box.read(table)) for table in VERSION_TABLES}
    nights = Nights(box, way)
    reload(box, [3, *GROUPS[1:]])
    nights.refresh()
    nights.refresh(frozen=True)
    assert box.db.label("points", 1, "Tin").version == 4
    reload(box, GROUPS[:3])
    nights.refused("--max-shrink")
    assert all(rows < set(box.read(table)) for table, rows in first.items())
    assert [
        (v["version"], v["command"], v["fitted_in"])
        for v in box.json("versions", "points")["versions"]
    ] == [
        (4, "label", 2),
        (3, "refresh", 2),
        (2, "refresh", 2),
        (1, "run", 1),
    ]
    assert [run["version"] for run in box.json("runs")["runs"]] == [None, 3, 2, 1]
    stored = json.loads(box.read("kmeans_versions", "version, definition")[2][1])
    assert list(stored) == list(OPTIONS) and (stored["center"], stored["max_iter"]) == (
        "mean",
        1000,
    )


def test_a_rollback_gives_the_tables_of_that_version(box, way):
    values = np.random.default_rng(0).lognormal(size=(60, 2))
    cols = box.points(values)
    box.run(cols=cols, k=3, init="first", labels=LABELS, order_by="a")
    nights, states = Nights(box, way), [tables(box)]
    reload(box, values * [2, 1] + 1)
    nights.refresh(force=True)
    reload(box, values)
    box.db.label("points", 3, "Gold")
    nights.refresh(frozen=True, force=True)
    assert tables(box) != states[0]
    result = box.db.rollback("points", to=1)
    assert (result.version, result.restores, tables(box)) == (5, 1, states[0])
    assert result.moved_rows == len(box.read("points_moves")) > 0
    assert nights.refresh().moved_rows == 0


def test_a_second_rollback_goes_further_back(box):
    box.fit(GROUPS, centers="1;11;100", labels=LABELS)
    states = [tables(box)]
    box.run(k=2, init="first", min_rows=10)
    states.append(tables(box))
    box.db.label("points", 1, "Low")
    assert (box.json("rollback", "points")["restores"], tables(box)) == (2, states[1])
    assert (box.db.rollback("points").restores, tables(box)) == (1, states[0])
    for options, message in [
        ({}, "first version"),
        ({"to": 9}, "latest is 5"),
        ({"to": 0}, "--to"),
    ]:
        with pytest.raises(InputError, match=message):
            box.db.rollback("points", **options)
    # No gate applies, but those of today are kept.
    reload(box, GROUPS[:2])
    assert box.db.rollback("points", to=3).clusters[0].label == "Low"
    with pytest.raises(GateError, match="--min-rows"):
        box.db.refresh("points", frozen=True)


def test_a_rollback_that_changes_nothing_names_one_that_would(box):
    box.fit(GROUPS, centers="1;11;100")
    reload(box, [3, *GROUPS[1:]])
    box.db.refresh("points")
    box.db.refresh("points", frozen=True)
    assert box.db.rollback("points").warnings[0].endswith("give --to 1.")


def shop(box, name="shop", spelling=str):
    columns = {
        "Id": "INTEGER",
        "Spend": "FLOAT",
        "Size": "TEXT",
        "Shop": "INTEGER",
        "Secret": "TEXT",
    }
    rows = [
        (7000 + i, None if i == 3 else i * i / 3, "SML"[i % 3], i % 2, "zebra") for i in range(30)
    ]
    box.create(name, {spelling(column): kind for column, kind in columns.items()}, rows)


@pytest.fixture
def elsewhere(tmp_path):
    other = Sandbox("duckdb", str(tmp_path / "elsewhere.duckdb"))
    yield other
    other.disconnect()


def test_a_model_goes_to_another_engine_and_back(box, elsewhere, tmp_path):
    shop(elsewhere)
    how = {"log": "Spend", "ordinal": "Size=S,M,L", "categorical": "Shop", "missing": "mean"}
    fitted = elsewhere.run(
        "shop", "Spend,Size,Shop", 3, keep="Secret", order_by="Spend", init="first", **how
    )
    elsewhere.db.label("shop", 2, "d'Or ç")
    file, again = tmp_path / "shop.json", tmp_path / "again.json"
    elsewhere.cli("export-model", "shop", "--out", file)
    text = file.read_text("utf-8")
    assert "d'Or ç" in text and not any(word in text for word in ("zebra", "7001,", "elsewhere"))

    shop(box, spelling=str.lower)
    result = box.json("import-model", file)
    assert (result["version"], result["iterations"], result["key"]) == (1, 0, ["id"])
    assert box.read("shop_clusters") == [
        pytest.approx(row) for row in elsewhere.read("shop_clusters")
    ]
    assert box.db.refresh("shop").fitted.centers == fitted.fitted.centers
    box.db.export_model("shop", again, version=1)
    back = elsewhere.db.import_model(again, model="back", table="shop")
    assert back.fitted.centers == fitted.fitted.centers and back.fitted.named == (2,)
    assert elsewhere.read("back_clusters") == elsewhere.read("shop_clusters")


def test_an_import_over_a_model_needs_replace_and_can_be_undone(box, tmp_path):
    box.fit(GROUPS, centers="1;11;100", as_of=day(0))
    before, file = tables(box), tmp_path / "trial.json"
    box.run(k=2, init="first", model="trial")
    box.db.export_model("trial", file)
    with pytest.raises(InputError, match="--replace"):
        box.db.import_model(file, model="points")
    assert box.db.import_model(file, model="points", replace=True, as_of=day(1)).version == 2
    assert snapshot(box) == snapshot(box, "trial")
    assert sum(flow.rows for flow in box.db.moves("points", day(0)).moves) == 6
    box.db.rollback("points")
    assert tables(box) == before


@pytest.mark.parametrize("secret", ["password=hunter2", "s3://bucket/key", "host=db.example.com"])
def test_a_file_holds_no_address(elsewhere, tmp_path, secret):
    box, file = elsewhere, tmp_path / "m.json"
    box.points(GROUPS)
    box.db.run(query=f"SELECT * FROM points WHERE '{secret}' <> ''", cols="a", k=2, model="m")
    assert "has no source" in box.db.export_model("m", file).warnings[0]
    assert secret not in file.read_text()
    with pytest.raises(InputError, match="--table or --query"):
        box.db.import_model(file, model="n")
    assert box.db.import_model(file, model="n", table="points").rows == 10


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.clear(), "not a file of"),
        (lambda d: d.update(kmeans_sql_model=2), "Upgrade"),
        (lambda d: d["definition"].update(new_option=1), "--new-option"),
        (lambda d: d.pop("features"), "lacks 'features'"),
        (lambda d: d["clusters"].pop(), "each number from 1 to k"),
        (lambda d: d["clusters"][0].update(point=[1, 2]), "1 coordinates"),
        (lambda d: d["clusters"][0].update(point=[float("nan")]), "finite"),
        (lambda d: d["clusters"][0].update(center={"a": 7}), "at its point"),
        (lambda d: d["clusters"][0].update(label="Cluster 2"), "twice"),
        (lambda d: d["features"][0]["axes"][0].update(scale=0), "above 0"),
        (lambda d: d["features"][0].update(kind="odd"), "damaged"),
        (lambda d: d["source"].update(table="nowhere"), "--table or --query"),
    ],
)
def test_a_bad_file_changes_nothing(elsewhere, tmp_path, edit, message):
    box, file = elsewhere, tmp_path / "m.json"
    box.fit(GROUPS, 2, init="first")
    box.db.export_model("points", file)
    document, before = json.loads(file.read_text()), published(box)
    edit(document)
    file.write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        box.db.import_model(file, replace=True)
    assert published(box) == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_has_saved_again_is_read(elsewhere, tmp_path, encoding):
    file = tmp_path / "m.json"
    elsewhere.fit(GROUPS, 2, init="first", labels="ç,ã")
    elsewhere.db.export_model("points", file)
    file.write_text(file.read_text("utf-8"), encoding, newline="\r\n")
    assert elsewhere.db.import_model(file, model="m").clusters[0].label == "ç"


def as_of(days_before_the_end):
    return END - timedelta(days_before_the_end)


ORDERS = [(i % 9, i, as_of(i * 7 % 60), 5 + i * i % 90) for i in range(40)]


def test_a_nights_date_is_the_reference_day_of_rfm(box, way):
    create(box, ORDERS)
    first = rfm(box, k=2, order="ref", as_of=as_of(30), init="first")
    assert first.as_of == as_of(30)
    nights, taken = Nights(box, way, "orders_rfm"), snapshot(box, "orders_rfm", "who")
    for frozen, on in ((False, as_of(20)), (True, as_of(0))):
        nights.refresh(as_of=on, frozen=frozen, force=True)
        assert figures(box) == reference(ORDERS, True, on)
    box.db.members("orders_rfm", as_of(30), output="members")
    assert box.read("members") == taken
    # The definition keeps the day that `rfm` was given, and no other.
    nights.refresh(force=True)
    assert figures(box) == reference(ORDERS, True, as_of(30))


def test_an_rfm_model_is_imported_on_orders_or_on_customers(box, elsewhere, tmp_path):
    file = tmp_path / "rfm.json"
    create(elsewhere, ORDERS)
    rfm(elsewhere, k=2, init="first")
    elsewhere.db.export_model("orders_rfm", file)
    create(box, ORDERS, "sales")
    box.db.import_model(file, table=box.ref("sales"))
    expected = snapshot(elsewhere, "orders_rfm", "who")
    assert snapshot(box, "orders_rfm", "who") == expected
    box.db.import_model(file, table=box.ref("orders_rfm_clusters"), model="again")
    assert snapshot(box, "again", "who") == expected


def test_a_job_declares_an_rfm_model_and_a_frozen_one(box, tmp_path):
    create(box, ORDERS)
    box.points(GROUPS)
    file = tmp_path / "job.toml"
    roles = "\n".join(f'{role} = "{column.upper()}"' for role, column in ROLES.items())
    text = (
        f'[models.buyers]\ntable = "{box.ref("orders")}"\n{roles}\nk = 2\ninit = "first"\n'
        f'[models.points]\ntable = "{box.ref("points")}"\ncols = "a"\ncenters = "1;11;100"\n'
        "frozen = true\nhistory_days = 400\n"
    )
    file.write_text(text)
    first = [step.result for step in box.db.job(file, as_of=as_of(20))]
    assert figures(box, "buyers") == reference(ORDERS, False, as_of(20))
    reload(box, [11, *GROUPS[1:]])
    file.write_text(f"as_of = {as_of(10)}\n{text}")
    buyers, points = (step.result for step in box.db.job(file, force=True))
    assert figures(box, "buyers") == reference(ORDERS, False, as_of(10))
    assert isinstance(buyers, kmeans_sql.results.Refreshed) and buyers.as_of == as_of(10)
    assert (points.moved_rows, points.fitted.centers) == (1, first[1].fitted.centers)
    file.write_text(text.replace('"TOTAL"', '"total * 2"'))
    assert "--amount from total to total * 2" in str(box.db.job(file)[0].error)
