"""`profile`, and the report's profile and workbook, against pandas."""

import datetime as dt
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_sql import InputError

TYPES = {"id": "INTEGER", "a": "FLOAT", "b": "FLOAT", "income": "INTEGER", "age": "TEXT"}


def shoppers(box, rows=90, seed=0, **options):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": range(rows),
            "a": rng.normal(np.arange(rows) % 3 * 10),
            "b": rng.lognormal(3, 1, rows),
            "income": pd.array(rng.integers(0, 9, rows), "Int64"),
            "age": pd.array(rng.choice(["9-18", "45-54", "d'Or"], rows), object),
        }
    )
    frame.loc[1::7, "income"] = None
    frame.loc[2::5, "age"] = None
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    box.create("points", TYPES, cells)
    box.run("points", "a,b", 3, log="b", **options)
    return frame.assign(cluster=box.labels())


def assert_as_pandas(found, frame):
    assert [c["size"] for c in found["clusters"]] == frame.groupby("cluster").size().tolist()
    for cluster in found["clusters"]:
        own = frame[frame.cluster == cluster["id"]]
        for figure in ("mean", "median"):
            expected = own[["a", "b", "income"]].astype(float).agg(figure)
            expected = {name: None if np.isnan(x) else x for name, x in expected.items()}
            assert cluster[figure] == pytest.approx(expected)
        levels = {level: share for level, share in cluster["levels"]["age"].items() if share}
        assert levels == pytest.approx(own.age.value_counts(normalize=True).to_dict())
        assert cluster["share"] == pytest.approx({"b": own.b.sum() / frame.b.sum()})
        assert cluster["missing"] == {n: c for n, c in own.isna().sum().items() if c}
    overall = frame.age.value_counts(normalize=True).to_dict()
    assert found["overall"]["levels"]["age"] == pytest.approx(overall)


@pytest.mark.parametrize("keep", [(), "*"])
def test_the_figures_are_those_of_pandas(box, keep):
    frame = shoppers(box, keep=keep)
    found = box.json("profile", "points", "--profile", "INCOME,age", "--sum", "b")
    assert_as_pandas(found, frame)
    assert list(found["overall"]["levels"]["age"]) == ["9-18", "45-54", "d'Or"]


@pytest.mark.engines("duckdb", "postgresql", reason="only these have two ways to a median")
@given(rows=st.integers(6, 40), seed=st.integers(0, 99), held=st.sampled_from([0, 10**8]))
def test_either_way_to_a_median_is_exact(box, monkeypatch, rows, seed, held):
    monkeypatch.setattr("kmeans_sql.answers.profile.MAX_HELD_VALUES", held)
    box.sql("DROP TABLE IF EXISTS {points}")
    frame = shoppers(box, rows, seed)
    assert_as_pandas(box.db.profile("points", "income,age", "b").to_dict(), frame)


def test_more_columns_take_no_more_statements(box):
    shoppers(box)
    counts = []
    for columns in ("age", "age,income,id"):
        sent = []
        box.db.engine.echo = lambda sql, _, sent=sent: sent.append(sql)
        box.db.profile("points", columns)
        counts.append(sum("points_clusters" in sql for sql in sent))
    assert counts[0] == counts[1]


def test_it_says_the_sentence_with_todays_labels(box):
    box.points([1, 2, 3, 100], revenue=[10, 10, 10, 70])
    box.run("points", "a", 2)
    box.db.label("points", 2, "Loyal")
    text = box.cli("profile", "points", "--sum", "revenue").stdout
    assert "Loyal is 25% of rows and 70% of revenue." in text
    assert str(box.db.profile("points", sum="revenue")) == text.rstrip()


def test_a_source_that_has_changed_is_told_of_or_refused(box):
    shoppers(box)
    box.sql("DELETE FROM {points} WHERE id < 9")
    (warning,) = box.db.profile("points", "income").warnings
    assert "9 of the 90 rows are no longer" in warning
    box.sql("INSERT INTO {points} SELECT * FROM {points} WHERE id = 50")
    with pytest.raises(InputError, match="key id is repeated"):
        box.db.profile("points", "income")
    box.sql("DROP TABLE {points}")
    assert box.db.profile("points", sum="b").overall.size == 90


def test_refusals_name_a_remedy(box):
    shoppers(box)
    assert (
        "Did you mean income" in box.cli("profile", "points", "--profile", "incme", code=2).stderr
    )
    assert "--sum needs a number" in box.cli("profile", "points", "--sum", "age", code=2).stderr
    box.run("points", "id,a", 2, model="keyless")
    assert "--keep age" in box.cli("profile", "keyless", "--profile", "age", code=2).stderr
    box.run("points", "id,a", 2, model="keyless", keep="age")
    assert len(box.db.profile("keyless", "age").overall.levels["age"]) == 3


def test_rare_levels_are_counted_together(box):
    rows = [(i, float(i % 2), "common" if i < 40 else f"town {i}") for i in range(100)]
    box.create("points", {"id": "INTEGER", "a": "FLOAT", "town": "TEXT"}, rows)
    box.run("points", "a", 2)
    levels = box.db.profile("points", "town").overall.levels["town"]
    assert (len(levels), levels["common"], levels["(other)"]) == (51, 0.4, 0.11)


def test_dates_and_odd_names_are_profiled(box):
    columns = {"id": "INTEGER", "a": "FLOAT", "in_source": "DATE", "distance": "FLOAT"}
    days = [dt.date(2024, 1, day) for day in (1, 2, 9, 20)]
    box.create("points", columns, zip(range(4), [0.0, 1, 2, 99], days, [0.0] * 4, strict=True))
    box.run("points", "a", 2)
    first, _ = box.db.profile("points", "in_source", "distance").clusters
    assert (first.mean["in_source"], first.median["in_source"]) == (dt.date(2024, 1, 4), days[1])
    assert first.share == {"distance": None}


def test_the_workbook_has_the_figures_and_keeps_text_as_text(box, tmp_path):
    frame = shoppers(box)
    box.db.label("points", 1, "=1+1")
    out = tmp_path / "r.xlsx"
    box.cli("report", "points", "--profile", "age", "--sum", "b", "--title", "=NOW()", "--out", out)
    book = openpyxl.load_workbook(out)
    assert book.sheetnames == ["Summary", "Profile", "Rows"]
    assert all(cell.data_type != "f" for sheet in book for row in sheet for cell in row)
    summary, profile, rows = (list(sheet.values) for sheet in book)
    own = frame[frame.cluster == 1]
    assert summary[0][0] == "=NOW()"
    assert summary[4][:5] == pytest.approx(
        ("=1+1", len(own), len(own) / 90, own.b.sum(), own.b.sum() / frame.b.sum())
    )
    assert profile[6][:3] == pytest.approx(("b", "mean", own.b.mean()))
    assert rows[0] == ("id", "cluster_id", "cluster_label", "a", "b", "age")
    assert [row[:2] for row in rows[1:]] == sorted(enumerate(frame.cluster), key=lambda r: r[1])


@pytest.mark.engines("duckdb")
def test_a_workbook_never_replaces_a_file_that_the_source_reads(box, tmp_path):
    out = tmp_path / "rows.xlsx"
    out.write_text("a\n1\n2\n9\n")
    box.db.run(query=f"FROM read_csv('{out}')", cols="a", k=2, model="m")
    with pytest.raises(InputError, match="The source reads"):
        box.db.report("m", out)
    assert out.read_text() == "a\n1\n2\n9\n"


def test_a_workbook_too_long_for_its_rows_still_has_the_figures(box, tmp_path, monkeypatch):
    monkeypatch.setattr("kmeans_sql.reports.workbook.MAX_ROWS", 89)
    shoppers(box)
    (warning,) = box.db.report("points", tmp_path / "r.xlsx").warnings
    assert "cannot hold the 90 rows" in warning
    assert openpyxl.load_workbook(tmp_path / "r.xlsx").sheetnames == ["Summary", "Profile"]


def test_the_page_has_the_heatmap_and_the_shares(box, tmp_path):
    rows = [(i, float(i >= 6), "ab"[i in (0, 6, 7, 8)], 1.0 + 9 * (i >= 6)) for i in range(10)]
    box.create("points", {"id": "INTEGER", "a": "FLOAT", "<i>": "TEXT", "paid": "FLOAT"}, rows)
    box.run("points", ["a", "<i>"], 2, categorical=["<i>"], col_weight="a=100")
    box.db.report("points", tmp_path / "r.html", sum="paid", title="<b>Ours</b>")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<b>" not in page and "<i>" not in page and "<h1>&lt;b&gt;Ours" in page
    assert "Cluster 2 is 40% of rows and 87% of paid" in page
    assert "75% of this segment, 40% of all" in page
    heatmap = page.partition('class="heatmap"')[2].partition("</table>")[0]
    assert re.findall(r">([\d.]+%)<", heatmap) == ["83%", "25%", "60%", "17%", "75%", "40%"]
