"""Odd paths and arguments end in a message, never a traceback."""

import os

import pytest

pytestmark = pytest.mark.engines("duckdb")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["load", "~$book.xlsx"], "does not exist"),
        (["job", "~$nightly.toml"], "Cannot read"),
        (["load", "a.csv", "--skip-rows", 10**20], "--skip-rows takes"),
        (["predict", "points", "--table", "points", "--export", "~$no/a.csv"], "no folder"),
        (["report", "points", "--out", "x" * 300 + ".html"], "Cannot write"),
        (["label", "points", 1, "pre\udce7o"], "takes some text"),
        (["run", "--file", "a.csv", "--cols", "a", "--ordinal=a=1,2", "--ordinal=a=2,1"], "once"),
    ],
    ids=["lock file", "job", "skip-rows", "folder", "long name", "not UTF-8", "two rankings"],
)
def test_bad_input_is_exit_2(box, tmp_path, arguments, message):
    box.fit([1, 2, 9], 2)
    (tmp_path / "a.csv").write_text("a\n1\n")
    assert message in box.cli(*arguments, code=2, cwd=tmp_path).stderr


def test_a_label_that_the_output_cannot_encode_is_escaped_except_in_sql(box):
    box.fit([1, 2, 9], 2, labels=["低", "高"])
    windows = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert r"\u4f4e" in box.cli("refresh", "points", env=windows).stdout
    assert "PYTHONUTF8" in box.cli("sql", "predict", "points", env=windows, code=2).stderr
