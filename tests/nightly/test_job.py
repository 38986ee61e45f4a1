import json
import subprocess
import sys

import pytest

from kmeans_sql import InputError
from kmeans_sql.commands.job import JobFile
from tests.nightly.helpers import GROUPS, published, reload, statuses

MODEL = '[models.m]\ntable = "t"\ncols = "a"\n'


@pytest.fixture
def write(tmp_path):
    def save(text):
        (tmp_path / "job.toml").write_text(text, "utf-8")
        return tmp_path / "job.toml"

    return save


def model(box, name="points", more="k = 3", table="points"):
    return f'[models.{name}]\ntable = "{box.ref(table)}"\ncols = ["A"]\n{more}\n'


def test_a_fit_then_refreshes_and_a_change_needs_replace(box, write):
    box.points(GROUPS)
    file = write(model(box, more='k = 3\nlabels = ["x", "y", "z"]'))
    assert box.db.job(file)[0].to_dict()["command"] == "run"
    with pytest.raises(InputError, match="in use"):
        box.run(k=2)
    box.db.label("points", 1, "renamed")
    reload(box, [11, *GROUPS[1:]])
    (step,) = box.db.job(file, replace=True)
    assert (step.result.moved_rows, step.result.clusters[0].label) == (1, "renamed")
    before = published(box)
    (step,) = box.db.job(write(model(box, more="k = 2")))
    assert (step.exit_code, published(box)) == (2, before)
    assert "--k from 3 to 2" in str(step.error)
    assert box.db.job(file, replace=True)[0].result.k == 2
    assert statuses(box) == ["succeeded", "failed"] * 2 + ["succeeded"]


@pytest.mark.parametrize("more", ['k = "auto"', "centers = [[0], [10.5], [100]]"])
def test_a_found_k_is_no_change(box, write, more):
    box.points(GROUPS)
    file = write(model(box, more=more))
    assert [box.db.job(file)[0].to_dict().get("command") for _ in "12"] == ["run", "refresh"]


def test_it_goes_on_after_a_failure_and_exits_with_the_worst_code(box, write):
    box.points(GROUPS)
    box.run(k=3, model="gated")
    file = write(
        model(box, "lost", table="nowhere")
        + model(box, "gated", "k = 3\nmin-rows = 11")
        + model(box, "fine")
    )
    lines = [json.loads(line) for line in box.cli("job", file, code=4).stdout.splitlines()]
    assert [(line["model"], line["status"], line["exit_code"]) for line in lines] == [
        ("lost", "failed", 2),
        ("gated", "refused", 4),
        ("fine", "succeeded", 0),
    ]
    assert lines[2]["rows"] == len(box.labels("fine_clusters")) == 10


def test_a_mistake_anywhere_stops_the_job_before_it_starts(box, write):
    box.points(GROUPS)
    with pytest.raises(InputError, match=r"\[models.late\].*max_shrnk.*Did you mean max_shrink"):
        box.db.job(write(model(box) + model(box, "late", "k = 3\nmax_shrnk = 0.1")))
    assert box.tables() == {"points"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"Add a table \[models.NAME\]"),
        ("[model.m]", "Did you mean models"),
        ("[models]\nk = 3", "must be a table"),
        ("url = ", "line 1|end of document"),
        ("url = 3\n" + MODEL, "quotes"),
        (MODEL, "number of clusters"),
        (MODEL + "k = 0", "--k takes"),
        (MODEL + "k = 3\nlabels = 'a,b'", "2 names for 3"),
        (MODEL + "k = 3\nrescale = 'no'", "true or false"),
        (MODEL + "k = 3\nmodel = 'x'", "heading"),
        (MODEL + "k = 3\nfrozen = true\nrescale = true", "not both"),
        (MODEL + "k = 3\nas_of = 2999-01-01", "up to today"),
        (MODEL + "customer = 'c'\ndate = 'd'", "Add amount"),
        (MODEL + "customer = 'c'\ndate = 'd'\namount = 'v'", "rfm sets cols"),
        (MODEL + "k = 3\nmin-rows = 1\nmin_rows = 2", "twice"),
        (MODEL + "k = 3\n[models.M]", "only in case"),
    ],
)
def test_bad_files(write, text, message):
    with pytest.raises(InputError, match=message):
        JobFile.read(write(text))


def test_the_url_and_its_secrets(write, monkeypatch):
    def target(url, given=None):
        return JobFile.read(write(f"\ufeff{url}\r\n{MODEL}k = 2")).target(given)

    monkeypatch.delenv("KMEANS_SQL_URL", raising=False)
    with pytest.raises(InputError, match="needs a database"):
        target("")
    with pytest.raises(InputError, match="SHOP_SECRET, which is not set"):
        target('url = "${SHOP_SECRET}"')
    monkeypatch.setenv("SHOP_SECRET", "p@ss/word")
    monkeypatch.setenv("KMEANS_SQL_URL", "postgresql://u@h/d")
    url = 'url = "postgresql://me:${SHOP_SECRET}@db/shop"'
    assert target(url) == "postgresql://me:p%40ss%2Fword@db/shop"
    assert target(url, "other.duckdb") == "other.duckdb"
    assert target("") == target('url = "${KMEANS_SQL_URL}"') == "postgresql://u@h/d"


@pytest.mark.engines("duckdb")
def test_a_path_counts_from_the_file(box, write, tmp_path):
    box.points(GROUPS)
    file = write('url = "test.duckdb"\n' + model(box, more="k = 3\nexport = 'rows.csv'"))
    box.run(k=3)
    box.disconnect()
    (tmp_path / "elsewhere").mkdir()
    command = [sys.executable, "-m", "kmeans_sql", "job", file]
    subprocess.run(command, cwd=tmp_path / "elsewhere", check=True, stdout=subprocess.DEVNULL)
    assert len(box.labels()) == 10
    assert not any((tmp_path / "elsewhere").iterdir())
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 11
