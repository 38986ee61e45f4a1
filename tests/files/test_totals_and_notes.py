"""What is not data is left out with a warning, and what may be data stays."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmeans_sql.files.grid import SAMPLE_ROWS

HEADER = "name,a,b\n"
BODY = "A,1,10\nB,2,12\nC,8,50\n"
ROWS = [("A", 1, 10), ("B", 2, 12), ("C", 8, 50)]


@pytest.mark.parametrize(
    ("body", "notes"),
    [
        ("Total,11,72\n" + BODY, ["left out the first row, 'Total'"]),
        (BODY + ",11,72\n", ["left out the last row"]),
        (BODY + "Total,11,72\nDraft,,\n", ["line 6: left out the note 'Draft'", "'Total'"]),
        (BODY + "Fonte: DATASUS,,\n,,\n", ["note 'Fonte: DATASUS'"]),
        (BODY + "Source: CRM, 2024\n", ["note 'Source: CRM 2024'"]),
        (BODY + "(3 rows affected)\n\n", ["note '(3 rows affected)'"]),
        (BODY + "\nFor internal use,,\nThanks,,\n", ["'For internal use'", "'Thanks'"]),
    ],
)
def test_what_is_left_out_is_named(read, body, notes):
    assert read.csv(HEADER + body) == ROWS
    for part, note in zip(notes, read.contents.notes, strict=True):
        assert part in note


@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("D,11,72", ("D", 11, 72)),
        (",11,70", (None, 11, 70)),
        (",11,", (None, 11, None)),
        ("Ana Silva,,", ("Ana Silva", None, None)),
        ("Mission: Impossible,,", ("Mission: Impossible", None, None)),
        ("*Ana,,", ("*Ana", None, None)),
        ("# 1,5,", ("# 1", 5, None)),
        ("\nD,,", ("D", None, None)),
    ],
)
def test_a_last_row_that_may_be_data_stays(read, line, row):
    assert read.csv(f"{HEADER}{BODY}{line}\n") == [*ROWS, row]


def test_sums_that_may_be_chance_are_kept_with_a_warning(read):
    text = "a,b\n1,10\n2,12\n8,50\n{},72\n"
    assert len(read.csv(text.format(11))) == 4
    assert "If it is a total, label it Total" in read.contents.notes[0]
    assert len(read.csv(text.format("Total"), numeric=["a", "b"])) == 3


def test_a_first_customer_named_total_stays(read):
    assert len(read.csv("name,flag,b\nTotal,1,7\nA,1,10\nB,0,12\n")) == 3


def test_a_total_may_stand_among_dates(read):
    assert len(read.csv("d,v\n2024-01-01,1\n2024-01-02,2\nTotal,3\n", dates=["d"])) == 2


@settings(max_examples=25)
@given(
    pairs=st.lists(st.tuples(st.integers(1, 99), st.integers(100, 999)), min_size=3, max_size=6),
    repeats=st.sampled_from([1, SAMPLE_ROWS]),
    label=st.sampled_from([None, "", "Total"]),
    note=st.sampled_from(["", "Source: CRM\n", "\nNot for the press,,\n"]),
)
def test_a_total_and_a_note_change_no_row(read, pairs, repeats, label, note):
    rows = [("x", a, b) for a, b in pairs * repeats]
    total = (label, sum(row[1] for row in rows), sum(row[2] for row in rows))
    lines = [f"{name},{a},{b}\n" for name, a, b in [*rows, total] if name is not None]
    assert read.csv(HEADER + "".join(lines) + note) == rows
