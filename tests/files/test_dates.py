"""Dates are read as they are meant, or refused with advice that works."""

import re
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql.errors import InputError
from kmeans_sql.files.grid import SAMPLE_ROWS


def column(read, cells, **options):
    text = "c;d\n" + "".join(f"a;{cell}\n" for cell in cells)
    return [value for _, value in read.csv(text, **options)]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("12/13/10 8:26", datetime(2010, 12, 13, 8, 26)),
        ("13/12/99", date(1999, 12, 13)),
        ("1/15/2024 3:04:05 PM", datetime(2024, 1, 15, 15, 4, 5)),
        ("2024-01-15 12:04 am", datetime(2024, 1, 15, 0, 4)),
        ("15-Jan-24", date(2024, 1, 15)),
        ("Jan 5, 2024 3:04 PM", datetime(2024, 1, 5, 15, 4)),
        ("2024/1/5", date(2024, 1, 5)),
        ("20240115", date(2024, 1, 15)),
    ],
)
@pytest.mark.parametrize("dates", [[], ["D"]])
def test_dates_that_need_no_option(read, cell, value, dates):
    assert column(read, [cell, ""], dates=dates) == [value, None]


def test_numbers_and_codes_are_not_taken_for_dates(read):
    assert column(read, ["20240115"] * SAMPLE_ROWS + ["20240230"])[-1] == 20240230
    assert column(read, ["20240115"], numeric=["d"]) == [20240115]
    assert column(read, ["10.11.12"]) == ["10.11.12"]


def test_a_feature_may_be_a_date_and_a_pattern_names_no_column(read):
    assert column(read, ["13/02/2024"], numeric=["d", "*", "c*"]) == [date(2024, 2, 13)]
    with pytest.raises(InputError, match="line 2: '01/02/2024' in d may be day first"):
        column(read, ["01/02/2024"], numeric=["d"])


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("01/02/2024", [date(2024, 2, 1), date(2024, 1, 2)]),
        ("1/2/24 3:04 PM", [datetime(2024, 2, 1, 15, 4), datetime(2024, 1, 2, 15, 4)]),
        ("24-01-15", [date(2015, 1, 24), date(2024, 1, 15)]),
        ("45306", [date(2024, 1, 15)]),
        ("45306,5", [datetime(2024, 1, 15, 12)]),
        ("1705320000", [datetime(2024, 1, 15, 12)]),
    ],
)
def test_each_format_that_a_refusal_offers_works(read, cell, values):
    with pytest.raises(InputError, match=f"line 2: '{cell}' in d") as refusal:
        column(read, [cell], dates=["d"])
    offered = re.findall("--date-format '(.*?)'", str(refusal.value))
    assert [column(read, [cell], dates=["d"], date_format=each)[0] for each in offered] == values


@pytest.mark.parametrize("repeats", [1, SAMPLE_ROWS + 5], ids=["early", "late"])
@pytest.mark.parametrize("bad", ["31/02/2024", "unknown"])
def test_one_bad_date_is_named_with_its_line(read, repeats, bad):
    cells = ["15/01/2024"] * repeats + [bad, "20/02/2024"]
    with pytest.raises(InputError, match=f"line {repeats + 2}: '{bad}' in d .*--null '{bad}'"):
        column(read, cells, dates=["d"])
    assert column(read, cells, dates=["d"], null=bad)[-2:] == [None, date(2024, 2, 20)]


def test_serial_dates_leave_the_other_numbers_alone(read):
    text = "c,d,v\n30001,45306,45000\n"
    assert read.csv(text, dates=["d"], date_format="excel") == [(30001, date(2024, 1, 15), 45000)]
    read.csv(text, numeric=["c", "v"], date_format="excel")
    assert read.contents.notes == ("data.csv: d is read as dates, though 45306 may be a number.",)


@pytest.mark.parametrize(
    ("cell", "date_format", "message"),
    [
        ("02/13/2024", "%d/%m/%Y", "No column of data.csv fits"),
        ("01/02/24", "%d/%m/%Y", "'%d/%m/%y'"),
        ("01/02/2024", "dd/mm/yyyy", "Give a format of strptime"),
        ("01/02/2024", "%Q/%Y", "Give a format of strptime"),
    ],
)
def test_a_wrong_format_is_refused(read, cell, date_format, message):
    with pytest.raises(InputError, match=message):
        column(read, [cell], date_format=date_format)


@settings(max_examples=30)
@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y", "%m-%d-%y", "%d%m%Y", "%Y-%d-%m", "{%b} %d '%y"]),
    st.sampled_from([" %H:%M", " %I:%M:%S %p", "T%H:%M:%S.%f"]),
)
def test_a_format_reads_as_strptime_does(read, moments, day, time):
    cells = [moment.strftime(day + time) for moment in moments]
    expected = [datetime.strptime(cell, day + time) for cell in cells]
    assert column(read, cells, date_format=day + time) == expected
