"""A type checker sees every option of the Python methods."""

import re
from pathlib import Path

import pytest
from mypy import api

ROOT = Path(__file__).parents[2]
RIGHT = """
db.run("t", ["a", "b"], 3, scale="none", ordinal={"size": ["S", "M"]}, max_drift="inf").sse
db.run(file="t.csv", cols="a,b", k="auto", decimal=",").clusters[0].label
db.rfm("t", customer="c", date="d", amount="a", k=4).rows
db.choose_k("t", "a,b", range(2, 9), metric="cosine").recommended_k
db.refresh("t", max_moved=0.2).moved_rows
db.predict("t", {"a": 1}).distance
db.predict("t", table="new").rows
db.engine.query("SELECT 1")
""".strip().splitlines()
WRONG = """
db.run("t", "a", 3, sclae="none")
db.run("t", "a", 3, restarts="many")
db.explain("t", "a", 3, inti="first")
db.choose_k("t", "a", labels="x,y")
db.refresh("t", metric="cosine")
db.load("t.csv", sheat="Orders")
db.predict("t", table="new").distance
""".strip().splitlines()


@pytest.mark.slow
def test_mypy_flags_the_wrong_calls_and_no_others(tmp_path, monkeypatch):
    lines = ["import kmeans_sql", "db = kmeans_sql.connect()", *RIGHT, *WRONG]
    (tmp_path / "calls.py").write_text("\n".join(lines))
    monkeypatch.chdir(ROOT)
    report, *_ = api.run([str(tmp_path / "calls.py")])
    flagged = {int(number) for number in re.findall(r"calls\.py:(\d+): error", report)}
    assert [lines[number - 1] for number in sorted(flagged)] == WRONG, report
