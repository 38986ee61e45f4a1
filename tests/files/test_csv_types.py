"""No cell is retyped, wherever in the file it is."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql.errors import InputError
from kmeans_sql.files.grid import SAMPLE_ROWS


def column(read, cells, **options):
    text = "name;x\n" + "".join(f"a;{cell}\n" for cell in cells)
    return [value for _, value in read.csv(text, **options)]


@pytest.mark.parametrize("repeats", [1, SAMPLE_ROWS + 5], ids=["early", "late"])
@pytest.mark.parametrize(
    ("cells", "sql_type", "values"),
    [
        (["1", "9007199254740993"], "BIGINT", [1, 9007199254740993]),
        (["1", "9223372036854775808"], "DECIMAL(38,0)", [1, Decimal(2**63)]),
        (["1", "1.5"], "DOUBLE", [1, 1.5]),
        (["1", "1,5"], "DOUBLE", [1, 1.5]),
        (["1", "1e-05"], "DOUBLE", [1, 1e-5]),
        (["1", "-inf"], "DOUBLE", [1, float("-inf")]),
        (["1", "1 234"], "BIGINT", [1, 1234]),
        (["1.234", "1.234,5"], "DOUBLE", [1234, 1234.5]),
        (["1.234", "0.125"], "DOUBLE", [1.234, 0.125]),
        (["1,234", "1,234,567"], "BIGINT", [1234, 1234567]),
        (["1.5", "1'234.5"], "DOUBLE", [1.5, 1234.5]),
        (["−1.5", "(2.5)"], "DOUBLE", [-1.5, -2.5]),
        (["1,5", "2,5-"], "DOUBLE", [1.5, -2.5]),
        (["R$ 1.234,56", "-R$ 0,50"], "DOUBLE", [1234.56, -0.5]),
        (["5", "1,5 €"], "DOUBLE", [5, 1.5]),
        (["12.3%", "5%"], "DOUBLE", [0.123, 0.05]),
        (["1", "#N/A"], "BIGINT", [1, None]),
        (["", "2"], "BIGINT", [None, 2]),
        (["NA", "BR"], "VARCHAR", ["NA", "BR"]),
        (["TRUE", "falso"], "BOOLEAN", [True, False]),
        (["2024-01-31", "2024-02-29"], "DATE", [date(2024, 1, 31), date(2024, 2, 29)]),
        (["01/02/2024", "13/02/2024"], "DATE", [date(2024, 2, 1), date(2024, 2, 13)]),
        (["01/02/2024", "2/13/2024"], "DATE", [date(2024, 1, 2), date(2024, 2, 13)]),
        (["1-Feb-2024", "March 2, 2024"], "DATE", [date(2024, 2, 1), date(2024, 3, 2)]),
        (
            ["2024-01-31", "2024-01-31 10:30"],
            "TIMESTAMP",
            [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 30)],
        ),
        *(
            (cells, "VARCHAR", cells)
            for cells in [
                ["1", "007"],
                ["1.5", "01.10"],
                ["1", "+5511912345678"],
                ["1", "12E3"],
                ["1", "0x1F"],
                ["1.5", "1_000"],
                ["1.5", "1,5"],
                ["5", "5%"],
                ["$5", "€5"],
                ["1", "9" * 40],
                ["2024-01-31", "2024-02-30"],
                ["01/02/2024", "03/04/2024"],
            ]
        ),
    ],
    ids=str,
)
def test_a_column_gets_the_type_that_holds_every_cell(read, repeats, cells, sql_type, values):
    assert column(read, cells[:1] * repeats + cells[1:]) == values[:1] * repeats + values[1:]
    assert read.types[1] == sql_type


def test_a_time_zone_is_applied(read):
    read.connection.execute("SET TimeZone = 'Asia/Tokyo'")
    path = read.folder / "times.csv"
    path.write_text("at\n1970-01-01T02:00:00+02:00\n1970-01-01T00:01:00Z\n")
    read.table(path)
    assert read.connection.execute('SELECT epoch("at") FROM t').fetchall() == [(0,), (60,)]


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_an_ambiguous_number_needs_the_decimal_option(read, cell, point, comma):
    with pytest.raises(InputError, match=rf"line 3: '{cell}' in x .*--decimal"):
        column(read, ["7", cell])
    assert column(read, [cell], decimal=".") == [point]
    assert column(read, [cell], decimal=",") == [comma]


def test_the_rest_of_the_file_settles_an_ambiguous_number(read):
    assert read.csv("x;y\n1.234;0,5\n") == [(1234, 0.5)]
    assert read.csv("x;y\n1.234;0.5\n") == [(1.234, 0.5)]
    assert read.csv("x,y\n1.234,5\n") == [(1.234, 5)]
    assert read.csv('x,y\n1.234,"0,5"\n') == [(1234, 0.5)]


def test_two_decimal_marks_in_a_file_need_the_option(read):
    with pytest.raises(InputError, match=r"x has '1\.5', but y has '1,2'.*--decimal"):
        read.csv("x;y\n1.5;1,2\n")
    assert read.csv("x;y\n1.5;1,2\n", decimal=".") == [(1.5, "1,2")]


def test_ambiguous_dates_are_reported(read):
    column(read, ["01/02/2024"])
    assert "x stays text, as '01/02/2024' may be day first" in read.contents.notes[0]


def test_a_column_wanted_as_numbers_may_be_padded(read):
    assert column(read, ["007", "12"], numeric=["X"]) == [7, 12]
    assert column(read, ["007.5", "1e3"], numeric=["x"]) == [7.5, 1000]


def test_text_in_a_column_wanted_as_numbers_is_located(read):
    with pytest.raises(InputError, match="line 302: cannot read 'about 5' in x as a number"):
        column(read, ["1.5"] * 300 + ["about 5", "2"], numeric=["x"])
    with pytest.raises(InputError, match=r"line 2: cannot read '1,5'.*--decimal"):
        column(read, ["1,5"], numeric=["x"], decimal=".")


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(".,"))
def test_floats_keep_every_bit(read, values, mark):
    assert column(read, [repr(x).replace(".", mark) for x in values], decimal=mark) == values


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_amounts_need_no_option(read, cents, marks):
    cells = [f"{c / 100:,.2f}".translate(str.maketrans(",.", marks)) for c in cents]
    assert column(read, cells) == [c / 100 for c in cents]


@settings(max_examples=40)
@given(st.sampled_from(["1", "1.5", "1,5"]), st.text("0019.,-+eE_x ", min_size=1, max_size=5))
def test_the_position_of_a_cell_does_not_change_its_value(read, usual, odd):
    mark = "," if "," in usual else "."
    early = column(read, [usual, odd], decimal=mark)
    assert column(read, [usual] * (SAMPLE_ROWS + 5) + [odd], decimal=mark)[-2:] == early


@pytest.mark.parametrize(("cell", "value"), [("n/a", None), ("1,234.5", 1234.5), ("(2)", -2)])
def test_a_late_surprise_in_a_column_wanted_as_numbers(read, cell, value):
    assert column(read, ["1.5"] * 300 + [cell], numeric=["x"])[-2:] == [1.5, value]


def test_null_is_no_name(read):
    cells = ["Null", "NULL", " null ", "\\N", "#N/A", "None", "#1", "é "]
    assert column(read, cells) == ["Null", None, None, None, None, "None", "#1", "é"]


@pytest.mark.parametrize("repeats", [1, SAMPLE_ROWS + 5], ids=["early", "late"])
def test_the_null_option_that_the_message_names_works(read, repeats):
    text = "name,x\n" + "a,1\n" * repeats + "?, ?\n??,2\n"
    with pytest.raises(InputError, match=r"--null '\?'"):
        read.csv(text, numeric=["x"])
    assert read.csv(text, numeric=["x"], null="?")[-3:] == [("a", 1), (None, None), ("??", 2)]


@pytest.mark.parametrize("repeats", [1, SAMPLE_ROWS + 5], ids=["early", "late"])
def test_numbered_items_stay_distinct(read, repeats):
    cells = ["1.1"] * repeats + ["1.2", "1.10"]
    assert column(read, cells) == cells
    assert "'1.1' and '1.10' would be the same number" in read.contents.notes[0]
    assert column(read, cells, numeric=["x"])[-1] == 1.1
    assert column(read, [*cells, "2.05"])[-2:] == [1.1, 2.05]


def test_a_quoted_list_does_not_make_the_comma_a_decimal_mark(read):
    text = 'channels,kg\n"1,2",1.250\n3,2.500\n'
    assert read.csv(text) == [("1,2", 1.25), ("3", 2.5)]
    assert "Use --decimal , if" in read.contents.notes[0]
    with pytest.raises(InputError, match="line 2: cannot read '1,2'.*--decimal"):
        read.csv(text, numeric=["channels"])
    assert read.csv(text, decimal=",") == [(1.2, 1250), (3, 2500)]


def test_a_comma_separated_file_has_commas_for_thousands(read):
    assert read.csv('id,x\n1,"1,200"\n2,950\n') == [(1, 1200), (2, 950)]
