"""The report's figures against scikit-learn's, and its page in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from sklearn.metrics import davies_bouldin_score, silhouette_score

from kmeans_sql import GateError, InputError
from tests.support.needs import need

duckdb_only = pytest.mark.engines("duckdb")
OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"


@pytest.fixture(scope="module")
def browser():
    program = need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE.split())


@pytest.fixture
def view(browser, box, tmp_path):
    """Write a report and open it. The page may fetch nothing and complain of nothing."""
    page, events = browser.new_page(offline=True), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    path = tmp_path / "report.html"

    def open_report(model="points", **options):
        box.db.report(model, path, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert {event for event in events if not event.startswith("data:")} == {path.as_uri()}


def words(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def skewed(rows):
    return np.random.default_rng(rows).lognormal(size=(rows, 3)) * [1, 10, 100]


def test_scores_of_a_small_table_are_exact(box, tmp_path):
    values = np.vstack([skewed(120), skewed(120)[:30]])
    result = box.fit([*values, [None, 1, 1]], 4, scale="zscore")
    before = box.tables()
    report = box.db.report("POINTS", tmp_path / "r.html")
    points, labels = values / values.std(axis=0), box.labels()[:-1]
    assert (report.rows, report.k, report.sampled) == (150, 4, False)
    assert report.silhouette == pytest.approx(silhouette_score(points, labels))
    assert report.davies_bouldin == pytest.approx(davies_bouldin_score(points, labels))
    assert report.explained_variance == pytest.approx(1 - result.sse / 450)
    assert box.tables() == before


@pytest.mark.slow
@duckdb_only
@pytest.mark.parametrize("zeros", [0, 6000])
def test_scores_of_a_large_table_are_close(box, tmp_path, zeros):
    values = np.vstack([skewed(9000 - zeros), np.zeros((zeros, 3))])
    box.fit(values, 4, scale="zscore")
    report = box.db.report("points", tmp_path / "r.html")
    points, labels = values / values.std(axis=0), box.labels()
    assert report.sampled
    assert report.silhouette == pytest.approx(silhouette_score(points, labels), abs=0.03)
    assert report.davies_bouldin == pytest.approx(davies_bouldin_score(points, labels), rel=0.12)


@duckdb_only
@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_the_silhouette_uses_the_models_distance(box, tmp_path, metric):
    values = skewed(80)
    box.fit(values, 3, metric=metric)
    report = box.db.report("points", tmp_path / "r.html")
    assert report.silhouette == pytest.approx(silhouette_score(values, box.labels(), metric=metric))
    assert report.explained_variance is None


@pytest.mark.slow
@duckdb_only
def test_northwind_in_a_browser(box, view, tmp_path):
    box.db.demo()
    page = view("perfil")
    assert words(page, ".card h3") == ["●Bronze", "■Prata", "▲Ouro"]
    assert words(page, ".card .size") == ["65% 58 rows", "31% 28 rows", "3% 3 rows"]
    assert words(page, ".card:first-child .trait") == [
        "QTD_PEDIDOS 6.1 35% below the average of 9.33",
        "QTD_GASTA 5,550 64% below the average of 15,219",
    ]
    assert words(page, ".description") == [
        d for _, d in box.read("PERFIL_CENTROIDS", "cluster_id, description")
    ]
    assert words(page, ".answer") == ["Yes", "Hardly", "Most"]
    assert page.locator("#moves, #history, .alert").count() == 0
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert str(tmp_path) not in page.content()


@pytest.mark.slow
def test_moves_and_history(box, view):
    box.fit([0, 1, 2, 3, 4, 5, 100, 101, 102, 103], 2, labels="Low,High")
    box.sql("UPDATE {points} SET a = a + 100 WHERE id < 2")
    box.sql("DELETE FROM {points} WHERE id = 9")
    box.sql("INSERT INTO {points} (id, a) VALUES (20, 3), (21, 4), (22, 2)")
    box.db.refresh("points")
    page = view()
    assert words(page, "#moves .note")[0].endswith("2 rows changed segment, 3 arrived and 1 left.")
    balances = ["●Low 6 0 −2 +3 0 7", "■High 4 +2 0 0 −1 5"]
    assert words(page, "#balances tbody tr") == balances
    assert words(page, "#flows tbody tr") == ["●Low ■High 2"]
    # Today's mean, not that of the stored scaling.
    assert words(page, "#centres tfoot tr") == [f"All rows 12 {527 / 12:.1f}"]

    box.db.refresh("points")
    box.sql("DELETE FROM {points} WHERE id > 4 AND id < 8")
    with pytest.raises(GateError):
        box.db.refresh("points")
    page = view()
    assert "was not published" in words(page, ".alert")[0]
    assert words(page, "#moves .note")[0].startswith("The latest update changed no row's segment.")
    assert words(page, "#balances tbody tr") == balances
    assert words(page, "#history tbody td:nth-child(2)") == [
        "Not published: a safety check held the result back.",
        "12",
        "12",
        "10",
    ]

    # With another k the numbers mean something else, so the history starts again.
    box.run(k=3, scale="none", replace=True)
    assert view().locator("#moves, #history").count() == 0


@pytest.mark.slow
def test_sizes_by_date_and_the_flows_between_two(box, view):
    box.fit([0, 1, 2, 3, 100, 101], 2, labels="Low,High", as_of="2024-03-01")
    assert view().locator("#dates, #crossing").count() == 0
    box.sql("UPDATE {points} SET a = 99 WHERE id = 0")
    box.db.refresh("points", as_of="2024-03-02", force=True)
    box.db.label("points", "High", "<b>Top")
    box.sql("UPDATE {points} SET id = 9 WHERE id = 5")
    box.db.refresh("points", as_of="2024-03-31")
    page = view()
    assert words(page, "#dates tr") == [
        *("Date ●Low ■<b>Top All", "31 Mar 2024 3 3 6"),
        *("Date ●Low ■High All", "2 Mar 2024 3 3 6", "1 Mar 2024 4 2 6"),
    ]
    assert words(page, "#crossing h2, #crossing tr") == [
        "From 1 March 2024 to 31 March 2024",
        *("From Stayed To ●Low To ■<b>Top Left", "●Low 3 – 1 –", "■High 1 – – 1", "Arrived – 1"),
    ]
    page = view(since="2024-03-02", until="2024-03-30")
    assert words(page, "#crossing .note")[0].startswith("0 rows changed")
    with pytest.raises(InputError, match="begins on 2024-03-01"):
        view(since="2024-02-01")


@duckdb_only
def test_names_stay_text(box, view):
    column, level = "<img src=x>{{7*7}}", "</style><h1>north"
    labels = ["\"><b>d'Or", "&amp; " + "W" * 90]
    box.create(
        "points", {column: "FLOAT", "cluster_id": "TEXT"}, [(1, level), (2, level), (9, "south")]
    )
    box.run(
        "points", [column, "cluster_id"], 2, categorical="cluster_id", labels=labels, model="<i>m"
    )
    page = view("<i>m")
    assert words(page, "h1") == ["<i>m"]
    assert words(page, ".card bdi") == labels
    assert words(page, ".card:first-child .trait") == [
        f"{column} 1.5 62% below the average of 4",
        f"cluster_id {level} 100% of this segment, 67% of all",
    ]
    assert page.locator("img").count() == 1
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@duckdb_only
def test_one_weighted_segment_with_a_skipped_row(box, view):
    box.run(cols=box.points([0, 10, None], w=[3, 1, 1]), k=1, weight="w")
    page = view()
    assert words(page, ".trait") == ["a 2.5 close to the average of 2.5"]
    assert "Another 1 row could not be placed" in words(page, ".lead")[0]
    assert page.locator("#quality").count() == 0


@duckdb_only
def test_a_wide_model_shows_its_most_telling_columns(box, view):
    values = np.random.default_rng(0).normal(size=(60, 12))
    values[:30, 9] += 50
    box.fit(values, 2)
    page = view()
    shown = words(page, ".card:first-child dt")
    assert len(shown) == 6 and "v9" in shown
    assert len(words(page, "#centres thead th")) == 14


@duckdb_only
def test_an_unfinished_fit_is_marked(box, view):
    box.fit([0, 2, 3, 10], centers="0;2", max_iter=1)
    assert "provisional" in words(view(), ".alert")[0]


def test_refusals_leave_an_earlier_report_whole(box, tmp_path):
    path = tmp_path / "r.html"
    box.fit([1, 2, 9], 2)
    assert box.json("report", "points", "--out", path)["rows"] == 3
    written = path.read_bytes()
    with pytest.raises(InputError, match="no model point.*points"):
        box.db.report("point", path)
    with pytest.raises(InputError, match="ends in .html"):
        box.db.report("points", tmp_path / "kmeans.duckdb")
    box.sql("DELETE FROM {points_clusters} WHERE id = 0")
    with pytest.raises(InputError, match="have been changed.*refresh"):
        box.db.report("points", path)
    box.sql("DROP TABLE {points_clusters}")
    with pytest.raises(InputError, match="is gone.*refresh"):
        box.db.report("points", path)
    assert path.read_bytes() == written
    box.db.refresh("points")
    assert box.db.report("points", path).rows == 3
