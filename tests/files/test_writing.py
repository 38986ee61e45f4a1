from datetime import date, datetime

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from kmeans_sql.errors import InputError
from kmeans_sql.files.write import Sheet, write_file, write_workbook

SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1),
            st.text("=+aé,;\"'<&\n ", max_size=8).map("={}x".format),
            st.integers(-(10**9), 10**9).map(lambda cents: cents / 100) | st.none(),
            st.dates(date(1800, 1, 1)),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_what_is_written_reads_back(read, duck, tmp_path, suffix, rows):
    duck.execute('CREATE OR REPLACE TABLE s (id BIGINT, "a""b" TEXT, x DOUBLE, day DATE)')
    duck.executemany("INSERT INTO s VALUES (?, ?, ?, ?)", rows)
    write_file(duck, tmp_path / f"d'Or{suffix}", {"Rows": "FROM s"})
    mark = "'" if suffix in (".csv", ".tsv") else ""
    assert read.file(tmp_path / f"d'Or{suffix}") == [
        (i, mark + text, *rest) for i, text, *rest in rows
    ]
    assert read.names == ["id", 'a"b', "x", "day"]


@pytest.mark.parametrize(
    ("sql", "value", "cell_type"),
    [
        ("'=1+1'", "=1+1", "s"),
        ("'{=A1}'", "{=A1}", "s"),
        ("'007'", "007", "s"),
        ("9007199254740993", "9007199254740993", "s"),
        ("1200.50::DECIMAL(19, 4)", 1200.5, "n"),
        ("0.1::FLOAT", 0.1, "n"),
        ("'inf'::DOUBLE", "inf", "s"),
        ("true", True, "b"),
        ("TIMESTAMPTZ '2024-01-02 05:00:00+02'", datetime(2024, 1, 2, 3), "d"),
        ("DATE '1850-01-02'", "1850-01-02", "s"),
        ("[1, 2]", "[1, 2]", "s"),
    ],
)
def test_a_value_keeps_its_meaning_in_excel(duck, tmp_path, sql, value, cell_type):
    write_file(duck, tmp_path / "a.xlsx", {"Rows": f'SELECT {sql} AS "=x"'})
    cells = load_workbook(tmp_path / "a.xlsx")["Rows"]["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=x", "s"), (value, cell_type)]


def test_a_workbook_has_a_sheet_per_query_and_csv_the_first(duck, tmp_path):
    queries = {"Rows": "SELECT 1 AS a", "Centres": "SELECT 2 AS b"}
    write_file(duck, tmp_path / "a.xlsx", queries)
    sheets = {sheet.title: list(sheet.values) for sheet in load_workbook(tmp_path / "a.xlsx")}
    assert sheets == {"Rows": [("a",), (1,)], "Centres": [("b",), (2,)]}
    assert write_file(duck, tmp_path / "a.csv", queries) == []
    assert (tmp_path / "a.csv").read_text() == "a\n1\n"


def test_marked_cells_are_highlighted(tmp_path):
    write_workbook(tmp_path / "a.xlsx", [Sheet("1/2", ["a", "b"], [[1, 2]], marked={(0, 1)})])
    assert [cell.font.bold for cell in load_workbook(tmp_path / "a.xlsx")["1_2"][2]] == [
        False,
        True,
    ]


def test_csv_makes_a_formula_text_and_says_so(duck, tmp_path):
    values = "unnest(['=1+1', '@SUM(A1)', '+1 (555) 0100', '@ana', '-5'])"
    (note,) = write_file(duck, tmp_path / "a.csv", {"Rows": f'SELECT {values} AS "=a"'})
    assert "export to .xlsx" in note
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "'=a",
        "'=1+1",
        "'@SUM(A1)",
        "+1 (555) 0100",
        "@ana",
        "-5",
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_leaves_the_earlier_file_and_nothing_else(duck, tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text("earlier")
    query = "SELECT CASE WHEN i < 5000 THEN i ELSE error('stop') END FROM range(6000) t(i)"
    with pytest.raises(duckdb.Error, match="stop"):
        write_file(duck, path, {"Rows": query})
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "query", "message"),
    [
        ("a.xlsx", "FROM range(1048576)", "holds 1,048,575 rows, not 1,048,576"),
        ("a.xlsx", "SELECT repeat('x', 32768) AS note", "note has 32,768 in row 1"),
        ("a.json", "SELECT 1", "End its name in"),
        ("missing/a.csv", "SELECT 1", "there is no folder"),
    ],
)
def test_an_impossible_export_is_refused(duck, tmp_path, name, query, message):
    with pytest.raises(InputError, match=message):
        write_file(duck, tmp_path / name, {"Rows": query})
    assert list(tmp_path.iterdir()) == []
