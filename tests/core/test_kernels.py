"""Every kernel assigns as NumPy does."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from kmeans_sql.cluster.tuning import Tuning
from tests.support.pruning import force_pruning
from tests.support.reference import distances, lloyd

pytestmark = pytest.mark.engines("duckdb", "postgresql", reason="it needs dozens of runs")
NAMES = (f"t{i}" for i in itertools.count())


@given(
    st.integers(0, 10**6),
    st.sampled_from([3, 6, 12]),
    st.sampled_from([0, 1e9]),
    st.sampled_from([0, 1000]),
    st.sampled_from([0.3, 1]),
    st.sampled_from([(), (0.2, 1, 3, 1), (4, 0.5, 0.1, 1)]),
)
def test_wide_lattices_with_gaps(box, monkeypatch, seed, width, far, few, bound, speeds):
    """A lattice has ties and equal rows, and one far row makes dot products cancel."""
    box.db.tuning = Tuning(cheap_rows=few)
    force_pruning(monkeypatch, bound, speeds=speeds)
    random, name = np.random.default_rng(seed), next(NAMES)
    points = random.integers(0, 3, (30, width))[random.integers(30, size=60)].astype(float)
    points[0, 0] += far
    start = np.array(list(dict.fromkeys(map(tuple, points)))[:4])
    cols = [f"v{i}" for i in range(width)]
    rows = [[i, *point] for i, point in enumerate([*points.tolist(), [1.0] * (width - 1) + [None]])]
    box.create(name, {"id": "INTEGER", **dict.fromkeys(cols, "FLOAT8")}, rows)
    result, expected = (
        box.run(name, cols, centers=start.tolist(), scale="none"),
        lloyd(points, start),
    )
    *scored, gap = (row[1:] for row in box.read(f"{name}_clusters", "id, cluster_id, distance"))
    assert gap == (None, None)
    # Beside a far row, a count of the rows that would move can take the place of the last pass.
    assert expected.passes - bool(far) <= result.iterations <= expected.passes
    assert [row[0] for row in scored] == [result.fitted.ids[j] for j in expected.labels]
    assert [row[1] for row in scored] == approx(distances(points, expected.centers).min(axis=1))


@pytest.mark.parametrize("far", [0, 1e9])
def test_skewed_columns_are_pruned_by_uneven_bounds_and_equal_plain_lloyd(box, far):
    box.db.tuning, statements = Tuning(cheap_rows=300), []
    box.db.engine.echo = lambda sql, seconds: statements.append(sql)
    points = np.random.default_rng(0).lognormal(size=(6_000, 5)).round(4)
    points[0, 0] += far
    result = box.fit(points, centers=points[:5].tolist())
    expected = lloyd(points, points[:5])
    assert result.iterations == expected.passes
    assert box.labels() == [result.fitted.ids[j] for j in expected.labels]
    assert any("AS own," in sql and "AS rival" in sql for sql in statements)
