"""explain against Lloyd's iterations worked out in NumPy."""

import itertools

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from kmeans_sql import InputError
from kmeans_sql.cluster.tuning import Tuning
from tests.support.reference import blobs, distances, lloyd, nearest, zscore

NAMES = (f"t{i}" for i in itertools.count())


def explain(box, values, k=None, **options):
    name = next(NAMES)
    return box.db.explain(
        box.ref(name), box.points(values, name), k, **{"scale": "none", **options}
    )


def as_array(centers):
    return np.array([list(center.values()) for center in centers])


@settings(max_examples=6)
@given(
    st.lists(
        st.tuples(st.integers(-6, 6), st.integers(-6, 6)), min_size=4, max_size=25, unique=True
    ),
    st.integers(1, 4),
)
def test_every_pass_is_that_of_plain_lloyd(box, values, k):
    points, found = np.array(values, float), explain(box, values, k, init="first")
    ids = np.array(found.result.fitted.ids)
    assert len(found.steps) == found.result.iterations == lloyd(points, points[:k]).passes
    centers, before = points[:k], np.full(len(points), -1)
    for step in found.steps:
        labels, apart = nearest(points, centers), distances(points, centers)
        assert as_array(step.centers)[ids - 1] == approx(centers, abs=1e-9)
        assert [row.cluster_id for row in step.rows] == list(ids[labels])
        assert np.array([row.distances for row in step.rows])[:, ids - 1] == approx(apart, abs=1e-9)
        assert step.moved_rows == (labels != before).sum()
        assert sum(row.moved for row in step.rows) == step.moved_rows * (step.iteration > 1)
        assert step.sse == approx((apart.min(axis=1) ** 2).sum(), abs=1e-9)
        assert step.sizes == tuple(np.bincount(ids[labels] - 1, minlength=k))
        centers, before = np.array([points[labels == j].mean(axis=0) for j in range(k)]), labels
        assert as_array(step.new_centers)[ids - 1] == approx(centers, abs=1e-9)


def test_northwind_takes_ten_passes_and_writes_nothing(box):
    box.db.demo()
    tables = box.tables()
    found = box.db.explain(
        box.ref("PERFIL"), "QTD_PEDIDOS,QTD_GASTA", 3, init="first", scale="none"
    )
    assert [step.moved_rows for step in found.steps] == [89, 23, 22, 18, 15, 6, 6, 2, 1, 0]
    assert found.steps[-1].sse == approx(3570891240.7041187)
    assert list(found.steps[0].rows[0].key.values()) == ["ALFKI"]
    assert box.tables() == tables


def test_centres_are_in_own_units_and_distances_are_scaled(box):
    points = blobs(30, 2, 2, seed=1) * [1, 1000]
    first = explain(box, points, 1, init="first", scale="zscore").steps[0]
    assert as_array(first.centers) == approx(points[:1])
    assert [row.distances[0] for row in first.rows] == approx(
        distances(zscore(points), zscore(points)[:1])[:, 0], abs=1e-9
    )


def test_an_empty_cluster_moves_to_the_farthest_row(box):
    found = explain(box, [0, 1, 10, 13], centers="0;10;1000")
    assert found.steps[0].sizes == (2, 2, 0)
    assert as_array(found.steps[0].new_centers).ravel() == approx([0.5, 11.5, 13])


def test_missing_values_weights_and_no_key(box):
    box.create(
        "t", {"a": "FLOAT", "w": "FLOAT"}, [[9.0, 1], [None, 1], [0.0, 3], [2.0, 1], [50.0, 0]]
    )
    found = box.db.explain(box.ref("t"), "a", centers="0;2", weight="w", scale="none")
    last = found.steps[-1]
    assert [(row.key["row"], row.values["a"], row.cluster_id) for row in last.rows] == [
        (1, 0, 1),
        (2, 2, 1),
        (3, 9, 2),
        (4, 50, 2),
    ]
    assert [step.moved_rows for step in found.steps] == [4, 1, 0]
    assert (last.sizes, last.sse, found.result.skipped_rows) == ((2, 2), approx(3), 1)


def test_other_geometries(box):
    first = explain(box, [[0, 0], [1, 2], [3, 9]], centers="0,0", metric="manhattan").steps[0]
    assert [row.distances[0] for row in first.rows] == approx([0, 3, 12])
    assert as_array(first.new_centers).ravel() == approx([1, 2])


def test_the_guard_on_iterations(box):
    found = explain(box, [0, 2, 3, 10], centers="0;2", max_iter=1)
    assert (len(found.steps), found.result.converged) == (2, False)
    assert as_array(found.steps[-1].centers).ravel() == approx([0, 5])


def test_a_large_table_has_no_distances(box):
    found = explain(box, [1, 2, 8, 9], 2, show_rows=3)
    assert not any(step.rows for step in found.steps)
    assert "--show-rows" in found.notes[0] and "--init first" in found.notes[1]


@pytest.mark.engines("duckdb", "postgresql", reason="it takes minutes at this size")
def test_the_passes_over_a_pruned_table_are_those_of_plain_lloyd(box):
    box.db.tuning = Tuning(cheap_rows=300)
    points = np.random.default_rng(5).lognormal(size=(6_000, 2))
    found = explain(box, points, centers=points[:4].tolist())
    ids, centers, before = np.array(found.result.fitted.ids), points[:4], -1
    assert len(found.steps) == lloyd(points, centers).passes
    for step in found.steps:
        labels = nearest(points, centers)
        assert step.moved_rows == (labels != before).sum()
        assert step.sse == approx(((points - centers[labels]) ** 2).sum(), rel=1e-9)
        assert step.sizes == tuple(np.bincount(ids[labels] - 1))
        centers, before = np.array([points[labels == j].mean(axis=0) for j in range(4)]), labels


def test_export_has_a_sheet_for_each_iteration(box, tmp_path):
    box.create("t", {"name": "TEXT", "a": "FLOAT"}, [["=1+1", 0.0], ["b", 2.0], ["c", 9.0]])
    box.db.explain(
        box.ref("t"), "a", centers="0;2", key="name", scale="none", export=tmp_path / "s.xlsx"
    )
    book = openpyxl.load_workbook(tmp_path / "s.xlsx")
    assert book.sheetnames == ["Iteration 1", "Iteration 2", "Iteration 3"]
    sheet = book["Iteration 2"]
    assert [[v for v in row if v not in (None, "")] for row in sheet.values] == [
        *(["Centre", "a"], [1, 0], [2, 5.5], []),
        ["name", "a", "Distance to 1", "Distance to 2", "Nearest", "Moved from"],
        *(["=1+1", 0, approx(0), 5.5, 1], ["b", 2, 2, 3.5, 1, 2], ["c", 9, 9, 3.5, 2], []),
        *(["New centre", "a", "Rows"], [1, 1, 2], [2, 9, 1], []),
        *(["Rows moved", 1], ["SSE", 16.25]),
    ]
    assert sheet["A6"].data_type == "s"
    assert [c.coordinate for row in sheet for c in row if c.fill.patternType] == ["C6", "C7", "D8"]


@pytest.mark.engines("duckdb")
def test_refusals(box, tmp_path):
    for options, message in [
        ({}, "--k"),
        ({"k": 2, "export": tmp_path / "s.csv"}, "must end in .xlsx"),
        ({"k": 2, "export": tmp_path / "none" / "s.xlsx"}, "no folder"),
        ({"k": 2, "show_rows": -1}, "--show-rows takes"),
    ]:
        with pytest.raises(InputError, match=message):
            explain(box, [1, 2, 3], **options)


@pytest.mark.engines("duckdb")
def test_command_line_on_a_workbook_that_is_never_overwritten(box, tmp_path):
    book, file = openpyxl.Workbook(), tmp_path / "in.xlsx"
    for row in [["name", "a"], ["p", 0], ["q", 2], ["r", 9]]:
        book.active.append(row)
    book.save(file)
    command = ["explain", "--file", file, "--cols", "a", "--centers", "0;2", "--scale", "none"]
    lines = [" ".join(line.split()) for line in box.cli(*command).stdout.splitlines()]
    assert "Iteration 2: 1 row moved; SSE 16.25" in lines and "q 2 2* 3.5 2 -> 1" in lines
    assert [step["moved_rows"] for step in box.json(*command)["steps"]] == [3, 1, 0]
    assert "never overwritten" in box.cli(*command, "--export", file, code=2).stderr
