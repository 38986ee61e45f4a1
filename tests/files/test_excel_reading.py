from datetime import date, datetime

import pytest
from openpyxl import Workbook

from kmeans_sql.errors import InputError

TABLE = [["id", "x"], ["a", 1.234], ["b", 2]]
ROWS = [("a", 1.234), ("b", 2)]


@pytest.fixture
def book(tmp_path):
    def save(formats=(), hidden=(), **sheets):
        workbook = Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
            for cell, number_format in formats:
                sheet[cell].number_format = number_format
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_cells_keep_their_types(read, book):
    first = ("007", 1, 0.1, True, date(2024, 1, 2), datetime(2024, 1, 2, 3, 4))
    second = ("12", 2, "#DIV/0!", False, date(2024, 2, 1), datetime(2024, 1, 3))
    rows = read.file(book(data=[list("abcdef"), first, second]))
    assert rows == [first, (*second[:2], None, *second[3:])]
    assert read.types == ["VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP"]


def test_a_table_under_a_title_and_away_from_the_corner(read, book):
    rows = [[], [None, "Sales"], [], *([None, *row] for row in TABLE), [], [None, "Total", 3.234]]
    assert read.file(book(data=rows)) == ROWS
    assert read.file(book(data=rows), skip_rows=3) == ROWS
    assert read.names == ["id", "x"]


def test_zeros_shown_by_a_format_are_kept(read, book):
    path = book(data=[["zip", "x"], [5021, 1], [12209, 2]], formats=[("A2", "00000")])
    assert read.file(path) == [("05021", 1), ("12209", 2)]


def test_numbers_typed_as_text_mix_with_real_ones(read, book):
    assert read.file(book(data=[*TABLE, ["c", "1.234,5"]])) == [*ROWS, ("c", 1234.5)]
    path = book(data=[*TABLE, ["c", "1.234"]])
    with pytest.raises(InputError, match="--decimal"):
        read.file(path)
    assert read.file(path, decimal=",") == [*ROWS, ("c", 1234)]


def test_an_error_gives_the_row_of_the_sheet(read, book):
    with pytest.raises(InputError, match="sheet data, row 5: cannot read 'soon' in x"):
        read.file(book(data=[[], *TABLE, ["c", "soon"]]), numeric=["x"])


def test_the_only_visible_table_is_found(read, book):
    assert read.file(book(cover=[["Read me"]], old=TABLE[:2], data=TABLE, hidden=["old"])) == ROWS


def test_several_tables_need_the_sheet_option(read, book):
    path = book(North=TABLE[:2], South=TABLE)
    with pytest.raises(InputError, match=r"'North', 'South'\. Choose one with --sheet"):
        read.file(path)
    with pytest.raises(InputError, match=r"no sheet 'East'.*'North', 'South'"):
        read.file(path, sheet="East")
    assert read.file(path, sheet="south") == ROWS


def test_an_empty_or_damaged_workbook_is_refused(read, book):
    path = book(data=[])
    with pytest.raises(InputError, match="has no rows"):
        read.file(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        read.file(path)
