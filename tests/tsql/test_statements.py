"""Every kind of statement that the driver generates, put through the T-SQL checker."""

import re
from dataclasses import replace

import jinja2
import numpy as np
import pytest
from pytest import approx

from kmeans_sql.backends.sqlserver import TSQL, engine
from kmeans_sql.backends.templates import PACKAGE, read_templates
from kmeans_sql.data.features import Feature
from kmeans_sql.data.points import Reader
from kmeans_sql.options import MAX_CLUSTERS, MAX_COORDINATES, MAX_DIMENSIONS
from kmeans_sql.publish.scoring import score
from tests.support.pruning import SMALL, force_pruning
from tests.support.reference import lloyd
from tests.support.sandbox import Sandbox
from tests.support.tsql import check
from tests.tsql.understudy import Understudy

POINTS = np.random.default_rng(0).lognormal(size=(400, 2)).round(3)
COLS = ["a", "b"]


def fill(box):
    box.points(POINTS, w=[1.0 + i % 3 for i in range(len(POINTS))])
    columns = {
        "id": "INTEGER PRIMARY KEY",
        "a": "FLOAT",
        "b": "INTEGER",
        "size": "TEXT",
        "kind": "FLOAT",
    }
    rows = [(i, None if i == 3 else i * 1.5, i % 7, "SML"[i % 3], i % 2 / 2) for i in range(40)]
    box.create("mixed", columns, rows)


def fits(box, folder):
    quick = {"no_write": True, "max_iter": 4, "restarts": 2}
    for weight in (None, "w"):
        box.run("points", COLS, 3, weight=weight, no_write=True, restarts=2)
        box.run("points", COLS, 2, weight=weight, metric="manhattan", scale="robust", **quick)
        box.run("points", COLS, 2, weight=weight, center="medoid", **quick)
        box.run("points", COLS, 2, weight=weight, center="median", init="random", **quick)
    box.run("points", COLS, 2, metric="cosine", init="first", tol=0.01, no_write=True)
    box.run("points", COLS, 2, metric="minkowski:2.5", init="kmeans++", log="a", **quick)
    box.run("points", COLS, 2, init="hierarchical", no_write=True)
    box.run("points", COLS, centers=[[1, 1], [1, 1], [1, 1]], no_write=True)
    with pytest.MonkeyPatch.context() as patch:
        force_pruning(patch, 0.1)
        box.run("points", COLS, 2, metric="manhattan", **quick)
        force_pruning(patch, 0.1, speeds=(0.5, 2))
        box.run("points", COLS, 2, **quick)
    text = {"categorical": "kind", "ordinal": {"size": list("SML")}}
    box.run("mixed", ["a", "size", "kind"], 2, missing="mean", model="filled", restarts=1, **text)


def analyses(box, folder):
    box.db.choose_k("points", COLS, "2-3", restarts=1)
    box.db.explain("mixed", COLS, 2, init="first")
    box.run("mixed", "*", 2, where="id < 9", col_weight="b=2", init="first", model="few")
    box.db.profile("few", "size", "b")
    box.db.outliers("few", "50%", output="odd", export=folder / "odd.csv")
    box.db.outliers("few", table="mixed")
    box.db.report("few", folder / "report.xlsx", profile="size")


def nights(box, folder):
    box.sql("CREATE VIEW {seen} AS SELECT * FROM {mixed}")
    box.run("seen", COLS, 2, init="first", keep="size")
    box.run("seen", ["a", "kind"], 2, init="first", categorical="kind")
    box.sql("DELETE FROM {mixed} WHERE id = 1")
    box.db.refresh("seen")
    box.db.refresh("seen")
    box.sql("UPDATE {mixed} SET a = 50 WHERE id = 2")
    box.sql("DELETE FROM {mixed} WHERE id = 4")
    box.sql("INSERT INTO {mixed} VALUES (50, 1, 1, 'S', 0)")
    box.db.refresh("seen", frozen=True, history_days=9)
    box.db.rollback("seen")
    box.db.label("seen", 1, "d'Or")
    box.db.predict("seen", table="mixed", output="scored", soft=True)
    box.db.engine.connection.sent.append(box.db.sql_predict("seen"))
    box.db.report("seen", folder / "report.html")
    assert box.db.models() and box.db.show("seen") and box.db.runs("seen")
    box.db.drop("seen", yes=True)


def history(box, folder):
    box.run("points", COLS, 2, init="first", labels="x,y", order_by="a", as_of="2024-01-01")
    box.run("points", COLS, 3, init="first", as_of="2024-01-02")
    box.db.members("points", "2024-01-01", output="mailed")
    box.db.moves("points", "2024-01-01", output="moved")
    box.db.refresh("points", as_of="2024-01-03", history_days=1)
    box.db.moves("points", "2024-01-02")


def files(box, folder):
    (folder / "orders.csv").write_text(
        "who,day,paid\n" + "".join(f"c{i % 9},2024-01-{i + 1:02},{i * i}.5\n" for i in range(28))
    )
    box.db.load(folder / "orders.csv", "orders")
    (folder / "paths.csv").write_text("id,path\n1,a\\b\n")
    box.db.load(folder / "paths.csv", "paths")
    box.db.rfm("orders", customer="who", date="day", amount="paid", window=20, k=2, restarts=1)
    box.db.profile("orders_rfm", "day", "paid")
    query = "WITH recent AS (SELECT * FROM points WHERE id > 350) SELECT * FROM recent ORDER BY a"
    box.db.run(query=query, model="q", cols=COLS, k=2, init="first", export=folder / "out.csv")
    box.db.demo()


@pytest.fixture(scope="module")
def performance(tmp_path_factory):
    """The statements that all the commands sent, and the templates that they came from."""
    rendered, render = set(), jinja2.Environment.get_template
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "Connection", Understudy)
        patch.setattr(
            jinja2.Environment,
            "get_template",
            lambda self, name, *more: rendered.add(name) or render(self, name, *more),
        )
        box = Sandbox("mssql", "mssql://understudy")
        box.db.tuning = SMALL
        fill(box)
        for scene in (fits, analyses, nights, history, files):
            scene(box, tmp_path_factory.mktemp("scene"))
        yield box.db.engine.connection.sent, rendered


def test_every_statement_passes_the_checker(performance):
    sent, _ = performance
    described = (re.match(r"DECLARE @query .*? = N'(.*)';", sql, re.S) for sql in sent)
    check([*sent, *(found[1].replace("''", "'") for found in described if found)])


def test_every_template_of_the_driver_was_checked(performance):
    names = read_templates([*PACKAGE.glob("*/sql/*.sql"), *PACKAGE.glob("*/sqlserver/sql/*.sql")])
    # tests/procedures checks the procedures. The rest are for dialects with percentiles, or with a
    # kernel that looks its centres up.
    others = re.compile(r"procedures/|quartiles|.*unweighted_median|distance_by_lookup|.*syntax")
    wanted = {name for name in names if not others.match(name)}
    assert wanted - performance[1] == set()


@pytest.mark.parametrize(("k", "width"), [(2, 1), (7, 3), (30, 2), (3, 70)])
def test_the_macros_give_plain_lloyd(stage, k, width):
    points = np.random.default_rng(k).integers(0, 12, size=(150, width)).astype(float)
    start = np.unique(points, axis=0)[:k]
    result, expected = stage.fit(points, centers=start.tolist()), lloyd(points, start)
    assert stage.labels() == [result.fitted.ids[j] for j in expected.labels]
    assert result.sse == approx(expected.sse)
    check(stage.db.engine.connection.sent)


# Far from the origin, scores are differences. Near it, they are dot products.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("k", "offset"), [(MAX_CLUSTERS, 0), (MAX_COORDINATES // MAX_DIMENSIONS, 1e6)]
)
def test_the_largest_model_can_be_compiled(stage, k, offset):
    points = np.random.default_rng(0).normal(offset, size=(k, MAX_COORDINATES // k))
    model = replace(
        stage.fit([1, 2], 1, no_write=True, init="first").fitted,
        features=tuple(Feature(f"c{i}", "int") for i in range(points.shape[1])),
        centers=tuple(map(tuple, points.tolist())),
        ids=tuple(range(1, k + 1)),
        labels=("a",) * k,
    )
    check([score(model, Reader(TSQL, "t", model.features), {"a]b": "a]b"})])
