"""`load`, on every engine."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql.backends.bulk import ServerBulkCopy
from kmeans_sql.backends.duckdb.local import literal
from kmeans_sql.errors import InputError


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text("Sales\n\nCode;Spend\n007;1.234,5\nJoão;\n", encoding="utf-8")
    return path


@pytest.fixture
def parquet(duck, tmp_path):
    def save(query):
        duck.execute(f"COPY ({query}) TO {literal(str(tmp_path / 'rows.parquet'))}")
        return tmp_path / "rows.parquet"

    return save


def test_the_table_is_named_after_the_file_and_its_columns_work_unquoted(box, file):
    loaded = box.json("load", file)
    assert (loaded["rows"], loaded["warnings"]) == (2, ["people.csv: took line 3 as the header."])
    assert box.read("people", "Code, Spend") == [("007", 1234.5), ("João", None)]
    assert box.tables() == {"people"}


@pytest.mark.parametrize("note", ["plain", "a\tb"])
def test_types_survive_loading_and_exporting(box, duck, parquet, tmp_path, note):
    row = {
        "id": (9007199254740993, "9007199254740993"),
        "x": (0.1 + 0.2, "0.1::DOUBLE + 0.2"),
        "tiny": (-1e-300, "-1e-300"),
        "price": (Decimal("12345678901234567.89"), "12345678901234567.89"),
        "flag": (True, "true"),
        "day": (date(2024, 2, 13), "DATE '2024-02-13'"),
        "seen": (datetime(2024, 2, 13, 1, 2, 3, 4), "TIMESTAMP '2024-02-13 01:02:03.000004'"),
        "note": (note, literal(note)),
        "blank": ("", "''"),
        "absent": (None, "NULL::VARCHAR"),
    }
    values = ", ".join(f'{sql} AS "{name}"' for name, (_, sql) in row.items())
    box.db.load(parquet(f"SELECT {values}, TIMESTAMPTZ '1970-01-01 02:01:00+02' AS zoned"), "t")
    expected = tuple(value for value, _ in row.values())
    assert box.read("t", ", ".join(row)) == [expected]

    box.run("t", ["x"], 1, keep="*", no_write=True, export=tmp_path / "out.parquet")
    exported = duck.read_parquet(str(tmp_path / "out.parquet"))
    columns = ", ".join(f'"{name}"' for name in row)
    assert exported.select(f"{columns}, epoch(zoned)").fetchall() == [(*expected, 60)]


def test_odd_names_survive(box, tmp_path):
    names = ["order", "margin %", "Income (k$)", 'a"b', "a:b", "preço", "{{x}}"]
    names += ["a]b"] * (box.name != "mssql")  # Babelfish misreads ]] in a name.
    header = ";".join('"' + name.replace('"', '""') + '"' for name in names)
    (tmp_path / "a.csv").write_text(f"{header}\n" + ";".join("1" * len(names)), encoding="utf-8")
    box.db.load(tmp_path / "a.csv", "order")
    assert box.columns("order") == names
    box.run("order", names, 1, no_write=True, export=tmp_path / "b.csv")
    assert box.db.run(file=tmp_path / "b.csv", cols=names, k=1).rows == 1


@settings(max_examples=5)
@given(st.lists(st.text("aé😀'\"\\.,$%{}\t\r\n ", max_size=5), min_size=8, max_size=30))
def test_any_text_arrives_unchanged(box, parquet, monkeypatch, texts):
    monkeypatch.setattr(ServerBulkCopy, "batch_size", 100)
    rows = ", ".join(f"({i}, {literal(text)})" for i, text in enumerate(texts))
    box.db.load(parquet(f"FROM (VALUES {rows}) t(id, note)"), "t", replace=True)
    assert box.read("t", "id, note") == list(enumerate(texts))


def test_nothing_is_overwritten_without_replace(box, file):
    box.create("people", {"code": "TEXT", "spend": "FLOAT"}, [("old", 1.0)])
    with pytest.raises(InputError, match=r"people exists.*--replace"):
        box.db.load(file, "PEOPLE")
    assert box.read("people") == [("old", 1)]

    box.sql("CREATE VIEW {codes} AS SELECT code FROM {people}")
    box.db.load(file, "PEOPLE", replace=True)
    assert box.read("codes") == [("007",), ("João",)]
    with pytest.raises(InputError, match="is a view"):
        box.db.load(file, "codes", replace=True)


@pytest.mark.parametrize(
    ("content", "table", "message"),
    [
        ("a,b\n1,2\n3,4,5\n", "people", "line 3 has 3 cells"),
        ("a,b\n", "people", "no rows"),
        ("a,b\n1,2\n", "kmeans_models", "bookkeeping"),
        ("a,b\n1,2\n", "nowhere.people", "no schema nowhere"),
        ("x" * 300 + "\n1\n", "people", "longer than"),
    ],
    ids=["broken", "empty", "bookkeeping", "schema", "long name"],
)
def test_a_refused_load_changes_nothing(box, file, content, table, message):
    box.create("people", {"x": "INTEGER"}, [(1,)])
    file.write_text(content)
    with pytest.raises(InputError, match=message):
        box.db.load(file, table, replace=True)
    assert (box.tables(), box.read("people")) == ({"people"}, [(1,)])


@pytest.mark.engines("postgresql")
def test_a_row_that_the_server_refuses_leaves_the_old_rows(box, file):
    box.create("people", {"code": "TEXT", "spend": "FLOAT"}, [("old", 1.0)])
    box.sql("ALTER TABLE {people} ALTER spend SET NOT NULL")
    assert "not-null" in box.cli("load", file, "--replace", code=2).stderr
    assert box.read("people") == [("old", 1)]


@pytest.mark.parametrize("note", ["a\r\nb", "a\rb", "a\nb"])
def test_a_line_break_in_the_first_row_is_exported(box, duck, tmp_path, note):
    box.create("t", {"a": "FLOAT", "note": "TEXT"}, [(1.0, note), (2.0, note)])
    box.run("t", k=1, keep="note", no_write=True, export=tmp_path / "t.parquet")
    exported = duck.read_parquet(str(tmp_path / "t.parquet"))
    assert exported.select("note").fetchall() == [(note,), (note,)]
