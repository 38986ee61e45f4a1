"""Patterns, column weights and times in --cols, and the warnings about a fit."""

import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeans_sql import InputError
from tests.nightly.helpers import Nights

WIDE = {
    "id": "INTEGER",
    "sh_a": "FLOAT",
    "SH_b": "INTEGER",
    "w": "FLOAT",
    "town": "TEXT",
    "ok?": "FLOAT",
}
ROWS = [(i, i % 2 * 9.0 + i, i % 3, 1.0, "xy"[i % 2], 0.5) for i in range(8)]


@pytest.mark.parametrize(
    ("options", "cols"),
    [
        ({"cols": "*"}, "sh_a,SH_b,w,ok?"),
        ({"cols": "sh_*"}, "sh_a,SH_b"),
        ({"cols": "ok?,s*,sh_a"}, "ok?,sh_a,SH_b"),
        ({"cols": "*", "weight": "w", "exclude": "ok*,SH_B", "categorical": "town"}, "sh_a,town"),
        ({"cols": "*", "key": "sh_a", "exclude": "town"}, "id,SH_b,w,ok?"),
    ],
)
def test_patterns_stand_for_the_columns_that_can_be_features(box, options, cols):
    box.create("points", WIDE, ROWS)
    result = box.db.run(box.ref("points"), k=2, **options)
    stored = box.db.show("points").definition
    assert ",".join(stored["cols"]) == cols and "exclude" not in stored
    assert any("town" in warning for warning in result.warnings) == (options == {"cols": "*"})


def test_a_first_column_of_fractions_is_no_key_and_later_columns_are_not_used(box):
    box.create("points", {"x": "FLOAT", "y": "FLOAT"}, [(0.5, 1.0), (1.5, 2.0), (9.5, 9.0)])
    result = box.run("points", "*", centers="0,0;9,9", log="?")
    assert result.fitted.definition.log == ("x", "y")
    box.sql(
        "ALTER TABLE {points} ADD z INTEGER"
        if box.name != "spark"
        else "ALTER TABLE {points} ADD COLUMN z INT"
    )
    assert list(box.db.refresh("points").clusters[0].center) == ["x", "y"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cols": "t*"}, "matches no column.*sh_a"),
        ({"cols": "*", "exclude": "twn"}, "Did you mean town"),
        ({"cols": "sh_*", "exclude": "s*"}, "leaves none"),
        ({"cols": "sh_*", "centers": "1;2"}, "needs 2 values"),
        ({"cols": "sh_a", "col_weight": "w=2"}, "w is not in --cols"),
        ({"cols": "sh_a", "col_weight": "sh_a=0"}, "as in spend=3"),
        ({"cols": "sh_a", "col_weight": ["w=1", "w=2"]}, "each column once"),
    ],
)
def test_bad_patterns_and_weights_are_refused(box, options, message):
    box.create("points", WIDE, ROWS)
    with pytest.raises(InputError, match=message):
        box.db.run(box.ref("points"), k=2, **options)


@given(
    seed=st.integers(0, 99),
    metric=st.sampled_from(["euclidean", "manhattan", "minkowski:3", "cosine"]),
    scale=st.sampled_from(["zscore", "none", "minmax", "robust"]),
)
def test_a_weight_of_three_is_three_copies(box, seed, metric, scale):
    points = np.random.default_rng(seed).normal(2, 1, (40, 2))[:, [0, 1, 1, 1]]
    box.sql("DROP TABLE IF EXISTS {points}")
    box.points(points)
    shared = {"metric": metric, "scale": scale, "no_write": True, "max_iter": 20}
    copies = box.run("points", "a,b,c,d", centers=points[:3], **shared)
    weighted = box.run("points", "a,b", centers=points[:3, :2], col_weight={"B": 3}, **shared)
    assert weighted.sse == pytest.approx(copies.sse)
    assert sorted(c.size for c in weighted.clusters) == sorted(c.size for c in copies.clusters)


def test_a_refresh_keeps_the_weights(box, way):
    box.points([[0, 0], [1, 2], [10, 20], [11, 24]])
    box.cli(
        "run",
        "--table",
        box.ref("points"),
        "--cols",
        "a,b",
        "--k",
        2,
        "--col-weight",
        "a=4",
        "--col-weight",
        "b=0.25",
    )
    box.sql("UPDATE {points} SET b = 30 WHERE id = 3")
    run = Nights(box, way).refresh()
    a, b = np.array([[0, 1, 10, 11], [0, 2, 20, 30]])
    assert run.sse == pytest.approx(4 * 1 / a.var() + 0.25 * 52 / b.var())


MOMENT = dt.datetime(2024, 3, 1, 12)
#: For each kind, a type on each engine and the value at so many days.
TIMES = {
    "date": ({}, "DATE", lambda days: (MOMENT + dt.timedelta(days)).date()),
    "timestamp": (
        {"spark": "TIMESTAMP_NTZ", "mssql": "DATETIME2"},
        "TIMESTAMP",
        lambda days: MOMENT + dt.timedelta(days, milliseconds=250),
    ),
    "instant": (
        {"spark": "TIMESTAMP", "mssql": "DATETIMEOFFSET"},
        "TIMESTAMPTZ",
        lambda days: MOMENT.replace(tzinfo=dt.timezone(dt.timedelta(hours=5))) + dt.timedelta(days),
    ),
    "interval": (
        {"spark": "INTERVAL DAY TO SECOND"},
        "INTERVAL",
        lambda days: dt.timedelta(days, 90),
    ),
}


def times_table(box, kind, days):
    types, usual, at = TIMES[kind]
    if (kind, box.name) == ("interval", "mssql"):
        pytest.skip("SQL Server has no intervals")
    sql_type = types.get(box.name, usual)

    def literal(n):
        if n is None or kind != "interval":
            return f"CAST({box.dialect.literal(n if n is None else str(at(n)))} AS {sql_type})"
        return f"INTERVAL '{n}' DAY + INTERVAL '90' SECOND"

    box.create("points", {"id": "INTEGER", "t": sql_type})
    rows = ", ".join(f"({i}, {literal(n)})" for i, n in enumerate(days))
    box.sql(f"INSERT INTO {{points}} VALUES {rows}")
    return at


@pytest.mark.parametrize("kind", TIMES)
def test_a_time_is_a_position_and_its_centre_is_a_time(box, kind, tmp_path):
    at = times_table(box, kind, [0, 2, 100, 104, None])
    result = box.run("points", "*", 2, scale="none")
    centers = [at(1), at(102)]
    assert [c.center["t"] for c in result.clusters] == centers
    assert (result.sse, box.labels()) == (pytest.approx(10), [1, 1, 2, 2, None])
    assert result.clusters[1].description.endswith("long t" if kind == "interval" else "late t")
    same = "{points_centroids} AS c, {points} AS p WHERE cluster_id = 1 AND c.t > p.t"
    assert box.sql(f"SELECT id FROM {same}") == [(0,)]
    if (kind, box.name) != ("instant", "spark"):  # Its client leaves the zone out.
        assert [t for (t,) in box.read("points_centroids", "t")] == centers
    assert box.db.predict("points", {"t": at(90)}).distance == pytest.approx(12)
    box.cli("export-model", "points", "--out", tmp_path / "m.json")
    imported = box.db.import_model(tmp_path / "m.json", model="again")
    assert imported.clusters == result.clusters
    assert box.db.outliers("points", 1).outliers[0].key in ({"id": 2}, {"id": 3})


@pytest.mark.parametrize("kind", TIMES)
def test_a_refresh_moves_a_centre_in_time(box, way, kind):
    at = times_table(box, kind, [0, 2, 4, 100, 102, 104])
    box.run("points", "t", 2)
    nights = Nights(box, way)
    box.sql("DELETE FROM {points} WHERE id = 5")
    nights.refresh()
    rows = box.read("points_centroids", "t, description")
    assert [t for t, _ in rows] == [at(2), at(101)]
    assert [text for _, text in rows] == [c.description for c in box.db.show("points").clusters]


def test_times_are_drawn_and_refused_where_they_mean_nothing(box, tmp_path):
    times_table(box, "timestamp", [0, 2, 100, 104])
    box.run("points", "t", centers="2024-03-01;2024-06-01 12:00", export=tmp_path / "rows.xlsx")
    box.db.report("points", tmp_path / "r.html")
    assert "after the average of 2024-04-22" in (tmp_path / "r.html").read_text("utf-8")
    with pytest.raises(InputError, match="--log needs a number"):
        box.run("points", "t", 2, log="t")
    with pytest.raises(InputError, match="takes 2024-12-31"):
        box.db.predict("points", "t=01/02/2024")
    with pytest.raises(InputError, match="needs a date or a timestamp"):
        box.db.predict("points", query="SELECT 1 AS t")


def test_many_skipped_rows_and_an_id_are_warned_of(box):
    box.points([[i % 4, None if i % 3 else 1.0] for i in range(30)])
    (skipped,) = box.run("points", "a,b", 2).warnings
    assert "67% of the rows" in skipped and "in b (20)" in skipped and "--missing" in skipped
    assert box.run("points", "a,b", 2, missing="mean").warnings == ()
    (identifier,) = box.run("points", "id,a", 2, no_write=True).warnings
    assert identifier.startswith("id is different in every row")


def test_the_table_fits_the_terminal_and_names_its_figures(box, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    box.points(np.random.default_rng(0).lognormal(size=(20, 60)))
    text = box.cli(
        "run", "--table", box.ref("points"), "--cols", "v*", "--log", "v1", "--k", 2
    ).stdout
    assert max(map(len, text.partition("Fitted")[0].splitlines())) <= 80
    assert "v1 (geo. mean)" in text and "v23" in text and "other 36 columns" in text
