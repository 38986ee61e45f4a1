from datetime import date, datetime
from zipfile import ZipFile

import pytest
import xlsxwriter
import xlwt
from openpyxl import Workbook

from kmeans_sql.errors import InputError

TABLE = [["id", "x"], ["a", 1.234], ["b", 2]]
ROWS = [("a", 1.234), ("b", 2)]


@pytest.fixture
def book(tmp_path):
    def save(formats=(), hidden=(), merged=(), **sheets):
        workbook = Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
            for cell, number_format in formats:
                sheet[cell].number_format = number_format
            for cells in merged:
                sheet.merge_cells(cells)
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


def rewrite(path, old, new):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))


def test_zeros_are_kept_on_a_later_sheet_and_far_to_the_right(read, book):
    rows = [[None] * 27 + row for row in (["zip", "x"], [5021, 1])]
    path = book(cover=[["Read me"]], data=rows, formats=[("AB2", "00000")])
    assert read.file(path) == [("05021", 1)]


def test_a_merged_cell_counts_for_each_of_its_rows(read, book):
    rows = [["Sales"], ["id", "x"], ["a", 1], [None, 2], [None, 4], [None, 8]]
    path = book(data=rows, merged=["A1:B1", "A3:A5"])
    assert read.file(path) == [("a", 1), ("a", 2), ("a", 4), (None, 8)]


def test_a_formula_needs_a_saved_value(read, book, tmp_path):
    with pytest.raises(InputError, match="row 4 has a formula with no saved value.*Excel and save"):
        read.file(book(data=[*TABLE, ["c", "=B3*2"]]))
    with xlsxwriter.Workbook(tmp_path / "saved.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["id", "a", "b"])
        sheet.write(0, 1, "x")
        sheet.write_formula(1, 1, "=2*2", None, 4)
        sheet.write_formula(2, 1, '=""', None, "blank")
    rewrite(tmp_path / "saved.xlsx", b"<v>blank</v>", b"<v></v>")
    assert read.file(tmp_path / "saved.xlsx") == [("a", 4), ("b", None)]


def test_a_cell_may_name_a_style_that_does_not_exist(read, book):
    path = book(data=TABLE)
    rewrite(path, b'r="B3"', b'r="B3" s="7"')
    assert read.file(path) == ROWS


def test_the_reading_options_apply_to_a_sheet(read, book):
    path = book(data=[["01/02/2024", -999, date(2024, 3, 4)], ["03/02/2024", 1.5, None]])
    rows = read.file(path, no_header=True, null="-999", date_format="%d/%m/%Y")
    assert rows == [(date(2024, 2, 1), None, date(2024, 3, 4)), (date(2024, 2, 3), 1.5, None)]
    assert read.names == ["column1", "column2", "column3"]


def test_a_total_and_a_note_below_it_are_left_out(read, book):
    assert read.file(book(data=[*TABLE, ["Total", 3.234], [], ["Confidential"]])) == ROWS
    assert len(read.contents.notes) == 2


def test_an_xls_workbook_is_read(read, tmp_path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("data")
    sheet.write(0, 0, "id")
    sheet.write(0, 1, "day")
    sheet.write_merge(1, 2, 0, 0, "João")
    for row in (1, 2):
        sheet.write(row, 1, date(2024, 1, row), xlwt.easyxf(num_format_str="DD/MM/YYYY"))
    workbook.save(tmp_path / "old.xls")
    assert read.file(tmp_path / "old.xls") == [("João", date(2024, 1, day)) for day in (1, 2)]
