"""`run` with --file, --export and --plot."""

import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl import load_workbook

import kmeans_sql
from kmeans_sql.errors import InputError
from kmeans_sql.files import write

CUSTOMERS = "spend;code;distance\n1.234,5;007;a\n1;=A1;b\n;003;c\n1.236,5;001;d\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "my customers.v2.csv").write_text(CUSTOMERS)
    return tmp_path / "my customers.v2.csv"


@pytest.fixture
def db():
    with kmeans_sql.connect(":memory:") as database:
        yield database


def test_a_file_needs_no_database_and_makes_none(file, tmp_path):
    options = [
        "--cols",
        "SPEND",
        "--k",
        "2",
        "--scale",
        "none",
        "--export",
        "out.xlsx",
        "--plot",
        "out.svg",
        "--json",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "kmeans_sql", "run", "--file", file.name, *options],
        cwd=tmp_path,
        env=os.environ
        | {"KMEANS_SQL_URL": "none.duckdb", "PYTHONPATH": str(Path(kmeans_sql.__path__[0]).parent)},
        capture_output=True,
        check=True,
    )
    result = json.loads(done.stdout)
    assert (result["rows"], result["skipped_rows"], result["tables"]) == (3, 1, {})
    assert {path.name for path in tmp_path.iterdir()} == {file.name, "out.xlsx", "out.svg"}
    workbook = load_workbook(tmp_path / "out.xlsx")
    assert list(workbook["Rows"].values) == [
        ("spend", "code", "source_distance", "cluster_id", "cluster_label", "distance"),
        (1234.5, "007", "a", 2, "Cluster 2", 1),
        (1, "=A1", "b", 1, "Cluster 1", 0),
        (None, "003", "c", None, None, None),
        (1236.5, "001", "d", 2, "Cluster 2", 1),
    ]
    assert [row[:4] for row in workbook["Centres"].values] == [
        ("cluster_id", "cluster_label", "spend", "row_count"),
        (1, "Cluster 1", 1, 1),
        (2, "Cluster 2", 1235.5, 2),
    ]


@pytest.mark.parametrize("where", [None, "x <> 5"])
def test_a_long_file_is_exported_in_its_order(db, duck, tmp_path, where):
    duck.sql("SELECT hash(i) % 1000 AS x, i FROM range(300000) t(i)").to_csv(
        str(tmp_path / "a.csv")
    )
    db.run(file=tmp_path / "a.csv", cols="x", k=2, where=where, export=tmp_path / "b.csv")
    given = duck.read_csv(str(tmp_path / "a.csv")).filter(where or "true")
    assert duck.read_csv(str(tmp_path / "b.csv")).select("x, i").fetchall() == given.fetchall()


def test_a_file_gives_the_clusters_of_its_table(box, file):
    from_file = box.db.run(file=file, cols="spend", k=2)
    assert box.tables() == set()
    box.db.load(file, "t")
    assert box.run("t", ["spend"], 2).clusters == from_file.clusters


def test_notes_on_both_files_become_warnings(db, file, tmp_path):
    file.write_text("Sales\n" + CUSTOMERS)
    first, *_, second = db.run(file=file, cols="spend", k=2, export=tmp_path / "a.csv").warnings
    assert "took line 2 as the header" in first
    assert "apostrophe" in second


def test_a_category_need_not_be_a_number(db, file):
    with pytest.raises(InputError, match="line 2: cannot read 'a' in distance"):
        db.run(file=file, cols="distance", k=2)
    assert db.run(file=file, cols="distance", categorical="DISTANCE", k=2).rows == 4


def test_options_that_do_not_go_together_are_refused(db, file):
    with pytest.raises(InputError, match="only one of --file"):
        db.run("t", "spend", 2, file=file)
    with pytest.raises(InputError, match="--sheet says how to read --file"):
        db.run("t", "spend", 2, sheet="a")


def test_the_input_is_never_overwritten(db, file, tmp_path):
    (tmp_path / "link.csv").hardlink_to(file)
    for export in (file, tmp_path / "link.csv"):
        with pytest.raises(InputError, match="is the input file"):
            db.run(file=file, cols="spend", k=2, export=export)
    assert file.read_text() == CUSTOMERS

    file.write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="The source reads"):
        db.run(query=f"FROM '{file}'", cols="x", k=1, no_write=True, export=file)
    assert file.read_text() == "x,y\n1,2\n"


@pytest.mark.engines("duckdb")
def test_a_file_behind_a_view_or_a_pattern_is_never_overwritten(box, tmp_path):
    file, other = tmp_path / "sales.csv", tmp_path / "out" / "sales.csv"
    other.parent.mkdir()
    for path in (file, other):
        path.write_text("a,b\n1,2\n")
    box.sql(f"CREATE VIEW raw AS FROM '{file}'; CREATE VIEW clean AS FROM raw")
    box.fit([1, 2], 1)
    for source in ({"table": "clean"}, {"query": f"FROM '{tmp_path}/s*.csv'"}):
        with pytest.raises(InputError, match="The source reads"):
            box.db.run(cols="a", k=1, no_write=True, export=file, **source)
        with pytest.raises(InputError, match="The source reads"):
            box.db.predict("points", output="scored", export=file, **source)
        assert box.db.run(cols="a", k=1, no_write=True, export=other, **source).rows == 1
    assert file.read_text() == "a,b\n1,2\n"
    assert box.run(k=1, export=file).rows == 2


@pytest.mark.engines("duckdb")
def test_the_database_is_never_overwritten(box):
    with pytest.raises(InputError, match="is the database"):
        box.fit([1, 2], 1, export=box.url)
    assert box.read("points", "a") == [(1,), (2,)]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_an_export_has_the_rows_of_the_clusters_table(box, read, tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    box.fit(
        [0, 1, 10, 12, None], 2, labels=["d'Or", "1=" if suffix == ".csv" else "=1"], export=path
    )
    assert sorted(read.file(path, sheet="Rows" if suffix == ".xlsx" else None)) == box.read(
        "points_clusters"
    )
    assert read.names == box.columns("points_clusters")


@pytest.mark.engines("postgresql")
def test_money_and_unsized_numbers_are_exported_as_numbers(box, read, tmp_path):
    columns = {"a": "money", "b": "numeric", "c": "numeric"}
    box.create("points", columns, [("1200.50", "0.1234567890123456789012", "Infinity")])
    box.run(k=1, keep="*", export=tmp_path / "a.parquet")
    expected = (Decimal("1200.5"), Decimal("0.1234567890123456789012"), float("inf"))
    assert read.file(tmp_path / "a.parquet")[0][:3] == expected


@pytest.mark.engines("postgresql")
def test_dates_keep_their_era(box, duck, tmp_path):
    columns = {"a": "FLOAT", "b": "date", "c": "timestamp", "d": "timestamptz"}
    box.create("points", columns, [(1, "0044-03-15 BC", *["0044-03-15 12:00+00 BC"] * 2)])
    box.run(k=1, keep="*", export=tmp_path / "a.parquet")
    years = duck.sql(f"SELECT year(b), year(c), year(d::TIMESTAMP) FROM '{tmp_path}/a.parquet'")
    assert years.fetchall() == [(-43, -43, -43)]


@pytest.mark.parametrize("where", [None, "a > 0"])
def test_too_many_rows_for_excel_publish_nothing(box, tmp_path, monkeypatch, where):
    monkeypatch.setattr(write, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="holds 2 rows, not 3"):
        box.fit([1, 2, 3], 1, where=where, export=tmp_path / "a.xlsx")
    assert "points_clusters" not in box.tables()
    assert not (tmp_path / "a.xlsx").exists()


@pytest.mark.engines("duckdb")
def test_a_feature_that_is_empty_in_every_row_is_missing_and_not_text(box, tmp_path):
    box.fit([(1, 1), (2, 2), (9, 9)], 2, missing="mean")
    (tmp_path / "new.csv").write_text("a,b\n1,\n")
    scored = box.db.predict("points", file=tmp_path / "new.csv")
    assert [cluster.size for cluster in scored.clusters] == [1, 0]


def test_an_amount_that_is_no_number_is_refused_with_its_line(db, file):
    file.write_text("who,day,paid\n1,2024-01-01,10\n2,2024-01-02,oops\n")
    with pytest.raises(InputError, match="line 3: cannot read 'oops'"):
        db.rfm(file=file, customer="who", date="day", amount="paid", k=1)


def test_a_file_with_only_a_header_is_refused(db, file):
    file.write_text("a,b\n")
    with pytest.raises(InputError, match="No rows"):
        db.run(file=file, cols="a,b", k=1)


def test_rfm_reads_a_file_by_the_reading_options(db, file):
    file.write_text("A,01/02/2024,10\nB,05/02/2024,?\nNULL,06/02/2024,500\n")
    roles = {"customer": "column1", "date": "column2", "amount": "column3"}
    result = db.rfm(file=file, **roles, k=1, no_header=True, null="?", date_format="%d/%m/%Y")
    assert result.rows == 2
