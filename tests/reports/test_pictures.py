"""The sample, and what the pictures draw from it."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from PIL import Image

from kmeans_sql import InputError
from kmeans_sql.reports import sample, style
from kmeans_sql.results.text import amount

duckdb_only = pytest.mark.engines("duckdb")


@pytest.fixture
def figures(monkeypatch):
    """The figures that were saved."""
    saved, render = [], style.render
    monkeypatch.setattr(
        style, "render", lambda figure, kind: saved.append(figure) or render(figure, kind)
    )
    return saved


def marks(axes):
    """The points of cluster 1, 2 and so on."""
    found = sorted(axes.collections, key=lambda group: int(group.get_gid().split("-")[1]))
    return [np.array(sorted(group.get_offsets().tolist())) for group in found]


def crosses(axes):
    (line,) = (line for line in axes.lines if line.get_gid() == "centres")
    assert line.get_color() == "black"
    return line.get_xydata()


def texts(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def blobs(width, rows=60, k=3):
    random = np.random.default_rng(width)
    return random.normal(0, 20, (k, width))[np.arange(rows) % k] + random.normal(
        100, 1, (rows, width)
    )


@pytest.mark.parametrize("no_write", [False, True])
def test_every_row_and_centre_is_drawn_in_its_own_units(box, tmp_path, figures, no_write):
    values = blobs(2) * [1, 1000]
    result = box.fit(
        [*values, [None, 1]], 3, scale="zscore", no_write=no_write, plot=tmp_path / "p.png"
    )
    (axes,) = figures[0].axes
    centers = np.array([list(cluster.center.values()) for cluster in result.clusters])
    nearest = (((values[:, None] - centers) / values.std(axis=0)) ** 2).sum(axis=2).argmin(axis=1)
    for i, drawn in enumerate(marks(axes)):
        np.testing.assert_allclose(drawn, sorted(values[nearest == i].tolist()))
    np.testing.assert_allclose(crosses(axes), centers)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("a", "b")
    assert len({group.get_paths()[0].vertices.tobytes() for group in axes.collections}) == 3
    assert len({group.get_facecolor().tobytes() for group in axes.collections}) == 3


def test_a_large_table_is_sampled_and_keeps_every_cluster(box, tmp_path, figures, monkeypatch):
    monkeypatch.setattr(sample, "ROWS", 100)
    crowd = np.random.default_rng(0).normal(size=(2000, 2))
    box.fit([*crowd, *[[50, 50]] * 1500, [900, 0], [901, 0], [902, 0]], 3, plot=tmp_path / "p.svg")
    crowded, copies, few = marks(figures[0].axes[0])
    assert 30 < len(crowded) < 100
    assert (copies.tolist(), few[:, 0].tolist()) == ([[50, 50]], [900, 901, 902])
    assert "A sample of the 3,503 rows, from every cluster" in texts(tmp_path / "p.svg")


@duckdb_only
def test_a_tight_cluster_shows_from_behind_its_centre(box, tmp_path):
    box.fit(
        [*np.random.default_rng(0).normal(size=(50, 2)), [1e6, 1e6]], 2, plot=tmp_path / "p.png"
    )
    above_the_legend = np.asarray(Image.open(tmp_path / "p.png").convert("RGB"))[:-120] / 255
    for cluster_id in (1, 2):
        faded = 0.8 * np.array(to_rgb(style.colour(cluster_id))) + 0.2
        assert (np.abs(above_the_legend - faded).max(axis=2) < 0.02).sum() > 300


@duckdb_only
def test_the_picture_does_not_depend_on_row_order(box, tmp_path):
    values = blobs(2, 5000).round(3)
    for name, rows in (("one", values), ("two", values[::-1])):
        box.run(
            name,
            box.points(rows, name),
            3,
            model="same",
            no_write=True,
            plot=tmp_path / f"{name}.png",
        )
    assert (tmp_path / "one.png").read_bytes() == (tmp_path / "two.png").read_bytes()


@duckdb_only
@pytest.mark.parametrize(
    ("width", "kinds"),
    [(1, ["rectilinear"]), (3, ["3d", *["rectilinear"] * 3]), (6, ["rectilinear"] * 4)],
)
def test_the_layout_follows_the_number_of_columns(box, tmp_path, figures, width, kinds):
    box.fit(blobs(width), 3, plot=tmp_path / "p.PNG")
    assert [axes.name for axes in figures[0].axes] == kinds
    assert Image.open(tmp_path / "p.PNG").width >= 1200


@duckdb_only
def test_the_first_pair_is_the_one_that_parts_the_clusters(box, tmp_path, figures):
    values = np.random.default_rng(0).normal(size=(200, 7))
    rows = np.arange(200)
    # c and d make the same split, and only f makes the other. g is constant.
    values[:, 2:4] += 30 * (rows % 2)[:, None]
    values[:, 5] += 12 * (rows // 2 % 2)
    values[:, 6] = 0.1
    box.fit(values, 4, plot=tmp_path / "p.png")
    pairs = [axes.get_xlabel() + axes.get_ylabel() for axes in figures[0].axes]
    assert pairs[0] in ("cf", "df")
    assert len(set(pairs)) == 4


def test_encoded_columns_are_labelled_in_the_users_terms(box, tmp_path, figures):
    rows = [(i, 10.0 ** (i % 6), "north" if i % 6 < 3 else "south") for i in range(12)]
    box.create("points", {"id": "INTEGER", "distance": "FLOAT", "region": "TEXT"}, rows)
    box.run(
        "points",
        ["distance", "region"],
        2,
        log="distance",
        categorical="region",
        plot=tmp_path / "p.svg",
    )
    (axes,) = figures[0].axes
    ticks = {label.get_text(): label.get_position()[0] for label in axes.get_xticklabels()}
    assert marks(axes)[1][0, 0] == pytest.approx(ticks["1,000"])
    assert [label.get_text() for label in axes.get_yticklabels()] == ["north", "south"]
    assert crosses(axes)[:, 1].tolist() == [0, 1]


@duckdb_only
def test_a_cosine_centre_lies_among_its_rows(box, tmp_path, figures):
    box.fit([[100, 0], [300, 0], [0, 10], [0, 30]], 2, metric="cosine", plot=tmp_path / "p.png")
    np.testing.assert_allclose(
        sorted(crosses(figures[0].axes[0]).tolist()), [[0, 20], [200, 0]], atol=1e-9
    )


@duckdb_only
@pytest.mark.filterwarnings("error")
def test_names_stay_text(box, tmp_path):
    cols, labels = ["$a^$ <b>", "顧客"], ["_$x_$", "d'Or\x07&"]
    box.create("points", dict.fromkeys(cols, "FLOAT"), [(1, 1), (2, 2), (9, 9)])
    box.run("points", cols, 2, labels=labels, plot=tmp_path / "p.svg")
    assert {*cols, "1. _$x_$ (2)", "2. d'Or & (1)"} <= set(texts(tmp_path / "p.svg"))


@duckdb_only
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "k", "options"),
    [
        ([[5, 5, 5]], 1, {}),
        ([[1, 0], [2, 0], [9, 0]], 2, {"log": "b"}),
        ([[-0.9999, 1], [3, 1e30], [400, 7]], 2, {"log": "a,b"}),
        ([[1e12, 0], [1e12 + 1, 1e-20], [1e12 + 10, 3e-20]], 2, {}),
        ([[1, None], [2, 3], [None, 9]], 2, {"missing": "mean"}),
        (blobs(2, 200, 40), 40, {}),
    ],
)
def test_awkward_values_are_drawn(box, tmp_path, figures, values, k, options):
    box.fit(values, k, plot=tmp_path / "p.png", **options)
    flat = figures[0].axes[-1]
    assert sum(map(len, marks(flat))) == len(values)
    ticks = [label.get_text() for label in flat.get_xticklabels()]
    assert len(set(ticks)) == len(ticks) > 0


@duckdb_only
@pytest.mark.parametrize(
    ("name", "message"), [("p.pdf", ".png or .svg"), ("no/p.png", "no folder")]
)
def test_a_bad_path_is_refused_before_any_work(box, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        box.fit([1, 2], 2, plot=tmp_path / name)
    assert box.tables() == {"points"}


@duckdb_only
def test_without_matplotlib_only_drawing_is_refused(box, tmp_path):
    box.points([1, 2, 9])
    hidden = "import sys; sys.modules['matplotlib'] = None; from kmeans_sql.cli import main; main()"

    def without(*arguments):
        command = [sys.executable, "-c", hidden, *box.command(*arguments)[3:]]
        return subprocess.run(command, capture_output=True, text=True)

    run = ["run", "--table", "points", "--cols", "a", "--k", 2]
    assert without(*run).returncode == 0
    for refused in (
        without(*run, "--plot", tmp_path / "p.png"),
        without("report", "points", "--out", tmp_path / "r.html"),
    ):
        assert refused.returncode == 2
        assert 'pip install ".[plot]"' in refused.stderr


@pytest.mark.parametrize("width", [1, 4])
def test_choose_k_draws_each_score_and_each_k(box, tmp_path, figures, width):
    cols = box.points(blobs(width))
    choice = box.db.choose_k(
        box.ref("points"), cols, "2-4", method="elbow,silhouette", plot=tmp_path / "k.svg"
    )
    panels = {axes.get_title("left"): axes for axes in figures[0].axes}
    for title, name in (
        ("SSE: look for the elbow", "sse"),
        ("Silhouette: higher is better", "silhouette"),
    ):
        expected = [[score.k, getattr(score, name)] for score in choice.scores]
        assert panels[title].lines[0].get_xydata().tolist() == expected
    for k in (2, 3, 4):
        title = f"k = {k}" + ", recommended" * (k == choice.recommended_k)
        assert (len(crosses(panels[title])), sum(map(len, marks(panels[title])))) == (k, 60)


def test_ninety_clusters_have_ninety_looks():
    assert len({(style.colour(i), style.marker(i)) for i in range(1, 91)}) == 90


@given(st.floats(-1e30, 1e30, allow_subnormal=False))
def test_an_amount_keeps_three_digits(value):
    assert float(amount(value).replace(",", "")) == pytest.approx(value, rel=0.0051)
