"""Delimiters, encodings, titles, blank rows and broken rows."""

import csv
import gzip
import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql.errors import InputError
from kmeans_sql.files.grid import SAMPLE_ROWS

CLEAN = "código,pedidos,preço\n007,6,1234.56\nJoão,4,0.5\n"
ROWS = [("007", 6, 1234.56), ("João", 4, 0.5)]
FILLER = "a,1\n" * (SAMPLE_ROWS + 5)
SAVED_AS = {
    "clean": CLEAN,
    "semicolons": "código;pedidos;preço\n007;6;1.234,56\nJoão;4;0,5\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": "\ufeff" + CLEAN,
    "bom and quotes": '\ufeff"código"' + CLEAN.removeprefix("código"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Sales\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "title with a comma": "Sales, by customer\n" + CLEAN,
    "title on two lines": '"Sales\nreport"\n' + CLEAN,
    "preamble": "Sales,,\nExported,today,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "decomposed accents": CLEAN.replace("ç", "c\u0327"),
    "quoted thousands": CLEAN.replace("1234.56", '"1,234.56"'),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "delimiter after rows": CLEAN.replace("56\n", "56,\n"),
    "totals": CLEAN + "Total,10,1235.06\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    assert read.csv(SAVED_AS[form]) == ROWS
    assert read.contents.columns == {"código": "VARCHAR", "pedidos": "BIGINT", "preço": "DOUBLE"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_has_to_be_named(read, encoding):
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        read.csv(CLEAN.encode(encoding))
    assert read.csv(CLEAN.encode(encoding), encoding=encoding) == ROWS


def test_a_stray_byte_far_down_is_refused(read):
    with pytest.raises(InputError, match="--encoding"):
        read.csv(b"name,x\n" + b"a,1\n" * 20_000 + b"Jo\xe3o,2\n")


@pytest.mark.parametrize("above", ["", FILLER], ids=["first", "late"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b,1,5\nc,2\n", "has 3 cells, but the header on line 1 has 2"),
        ("b\nc,2\n", "has 1 cell, but"),
        ('"b,1\nc,2\n', "quotes do not pair up"),
        ('b,"1\nc,2\n', "quotes do not pair up"),
        ('b,"1', "quotes do not pair up"),
    ],
)
def test_a_broken_row_is_named_and_never_dropped(read, above, line, message):
    with pytest.raises(InputError, match=rf"line {3 + above.count('a')}\b.*{message}"):
        read.csv("name,x\nz,0\n" + above + line)
    assert read.connection.execute("SHOW TABLES").fetchall() == []


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "has no rows"),
        (CLEAN, {"skip_rows": 9}, "Lower --skip-rows"),
        (CLEAN, {"skip_rows": -1}, "--skip-rows takes"),
        (CLEAN, {"decimal": ";"}, "--decimal"),
        (CLEAN, {"encoding": "klingon"}, "no text encoding named 'klingon'"),
        (CLEAN, {"sheet": "a"}, "--sheet does not apply"),
        ("ALFKI,6\nANATR,4\n", {}, "line 1 has '6' where a column name should be"),
        ("Who,Sales,\n" + CLEAN, {}, "--skip-rows 0 or --skip-rows 1"),
    ],
)
def test_a_refusal_names_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read.csv(content, **options)


def test_skip_rows_points_at_the_header(read):
    assert read.csv('Who,"Sales\n' + CLEAN, skip_rows=1) == ROWS
    assert read.csv("1,2\n3,4\n", skip_rows=0) == [(3, 4)]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (",x\n0,5\n1,6\n", ["column_1", "x"], [(0, 5), (1, 6)]),
        ("id,2023,2024\na,1,2\n", ["id", "2023", "2024"], [("a", 1, 2)]),
        ("x\n1,5\n2\n", ["x"], [(1.5,), (2,)]),
        ("Spend, EUR;n\n1,5;2\n", ["Spend, EUR", "n"], [(1.5, 2)]),
        ('"net\nspend",c0,"a""b"\n1,2,3\n', ["net spend", "c0", 'a"b'], [(1, 2, 3)]),
        ("c1,c0\n1,x\n", ["c1", "c0"], [(1, "x")]),
        ("id,x\n#1,2\n", ["id", "x"], [("#1", 2)]),
        ("id,x\n", ["id", "x"], []),
    ],
)
def test_unusual_headers(read, content, names, rows):
    assert read.csv(content) == rows
    assert read.names == names


def test_a_column_without_a_heading_is_kept_if_any_row_fills_it(read):
    rows = read.csv("name,x,\n" + FILLER.replace("\n", ",\n") + "b,2,late\n")
    assert rows[-1] == ("b", 2, "late")


def test_what_is_left_out_is_reported(read):
    read.csv("Sales\n" + SAVED_AS["totals"])
    assert read.contents.notes == (
        "data.csv: took line 2 as the header.",
        "data.csv: left out the last row, 'Total', which is the sum of the others.",
    )


def test_a_customer_named_total_stays(read):
    assert read.csv(CLEAN + "Total,3,8.5\n") == [*ROWS, ("Total", 3, 8.5)]


@pytest.mark.parametrize("days", [3, SAMPLE_ROWS + 50])
def test_a_total_does_not_make_its_column_text(read, days):
    rows = "".join(f"{day},10\n" for day in range(days))
    assert read.csv(f"id,spend\n{rows} Total ,{10 * days}\n") == [(day, 10) for day in range(days)]
    assert len(read.contents.notes) == 1


def test_a_row_of_units_is_named_as_the_reason_for_text(read):
    read.csv("name,weight\n,kg\nAna,61.5\nBia,70\nCau,82\n")
    assert read.contents.notes == ("data.csv: weight stays text, as 'kg' is not a number.",)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("inner", ["\n", "\r\n", "\r"])
def test_a_heading_may_span_two_lines(read, inner, ending):
    lines = [f'id,"net{inner}spend"', "1,10", "2,20", ""]
    assert (read.csv(ending.join(lines)), read.names) == ([(1, 10), (2, 20)], ["id", "net spend"])


def test_a_title_may_have_another_line_ending(read):
    assert read.csv("Sales\r\nid,spend\n1,10\n2,20\n") == [(1, 10), (2, 20)]


def test_a_long_cell_is_read(read):
    shape = "x" * 200_000
    assert read.csv(f"id,shape\n1,{shape}\n") == [(1, shape)]


def test_a_path_is_not_a_pattern(read, tmp_path):
    folder = tmp_path / "year=2024"
    folder.mkdir()
    (folder / "d'1.csv").write_text("x\n1\n")
    (folder / "d'[1].csv").write_text("x\n2\n")
    assert read.file(folder / "d'[1].csv") == [(2,)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xls", "not an Excel workbook"),
        ("a.ods", "Save a.ods as .xlsx"),
        ("a.zip", "Unpack"),
        ("a.csv.gz", "not gzip"),
        ("a.parquet", "as Parquet"),
    ],
)
def test_a_file_of_another_kind_is_refused(read, tmp_path, name, message):
    with pytest.raises(InputError, match="does not exist"):
        read.file(tmp_path / name)
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read.file(tmp_path / name)


@settings(max_examples=60)
@given(
    texts=st.lists(st.text("aé,;\t|\"'\\#= \n", max_size=6).map("x{}x".format), min_size=1),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.lists(st.sampled_from([[], ["Sales"], ["Sales", "", ""]]), max_size=3),
    encoding=st.sampled_from([None, "cp1252"]),
)
def test_any_written_table_reads_back(read, texts, delimiter, line_end, quoting, title, encoding):
    rows = [(number, text, number + 0.25) for number, text in enumerate(texts)]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end, quoting=quoting)
    writer.writerows([*title, ("id", "text", "x"), *rows])
    assert read.csv(file.getvalue().encode(encoding or "utf-8"), encoding=encoding) == rows


def test_reading_csv_imports_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN, encoding="utf-8")
    program = (
        "import sys, duckdb; from kmeans_sql.files.read import read_file;"
        "read_file(duckdb.connect(), sys.argv[1], 't');"
        "print({'numpy', 'pandas', 'pyarrow', 'python_calamine'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.csv"], text=True)
    assert output.strip() == "set()"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_declares_utf_16(read, encoding):
    assert read.csv(SAVED_AS["bom"].encode(encoding)) == ROWS


def test_gzip_is_unpacked(read, tmp_path):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode("cp1252")))
    assert read.file(path, encoding="cp1252") == ROWS
    path.write_bytes(gzip.compress(CLEAN.encode())[:-9])
    with pytest.raises(InputError, match="cut short"):
        read.file(path)


def test_a_repeated_heading_gets_a_free_name(read):
    assert read.csv("x,X,x_2\n1,2,3\n") == [(1, 2, 3)]
    assert read.names == ["x", "X_3", "x_2"]
    assert read.contents.notes == ("data.csv: a further column named X is read as X_3.",)


@pytest.mark.parametrize("top", ["", "\ufeff", "\n\n"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_with_no_header_needs_the_option(read, top, ending):
    text = f"{top}5.1,3{ending}4.9,2\n"
    with pytest.raises(InputError, match="--no-header"):
        read.csv(text)
    assert read.csv(text, no_header=True) == [(5.1, 3), (4.9, 2)]
    assert read.names == ["column1", "column2"]


def test_a_title_above_no_header_needs_skip_rows(read):
    with pytest.raises(
        InputError, match="line 2 has 2 cells, but the first row has 1.*--skip-rows"
    ):
        read.csv("Sales\na,2\nb,4\n", no_header=True)
    assert read.csv("Sales\na,2\nb,4\n", no_header=True, skip_rows=1) == [("a", 2), ("b", 4)]
