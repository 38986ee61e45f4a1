"""Each engine at the stated limits of columns and clusters."""

import numpy as np
import pytest

from kmeans_sql.options import MAX_CLUSTERS, MAX_COORDINATES, MAX_DIMENSIONS
from tests.nightly.helpers import Nights
from tests.support.reference import lloyd, zscore

WIDEST = (MAX_COORDINATES // MAX_DIMENSIONS, MAX_DIMENSIONS)
MOST_CLUSTERS = (MAX_CLUSTERS, MAX_COORDINATES // MAX_CLUSTERS)


@pytest.mark.slow
@pytest.mark.parametrize(("k", "width"), [WIDEST, MOST_CLUSTERS])
def test_the_largest_models_are_fitted_refreshed_and_used(box, way, k, width):
    if box.name == "spark":
        # Spark plans a pass for half a minute at the limit of their product, so take each alone.
        k, width = (2, width) if width > k else (k, 2)
    points = np.random.default_rng(0).integers(1, 9999, size=(k + 20, width))
    result = box.fit(points, k, scale="zscore", init="first")
    expected = lloyd(zscore(points), zscore(points)[:k])
    labels = [result.fitted.ids[j] for j in expected.labels]
    assert box.labels() == labels
    assert result.sse == pytest.approx(expected.sse)
    assert Nights(box, way).refresh().moved_rows == 0
    box.db.predict("points", table=box.ref("points"), output="scored")
    assert box.labels("scored") == labels


@pytest.mark.slow
def test_the_most_category_levels(box):
    columns = [f"g{i}" for i in range(MAX_DIMENSIONS // 100)]
    rows = [[i, *[f"level {i % 100}"] * len(columns)] for i in range(200)]
    box.create("points", {"id": "INTEGER", **dict.fromkeys(columns, "VARCHAR(9)")}, rows)
    result = box.run("points", columns, 2, categorical=columns, init="first")
    ones = np.tile(np.eye(100), (2, len(columns))) / 2**0.5
    assert result.sse == pytest.approx(lloyd(ones, ones[:2]).sse)
    assert box.db.refresh("points").unseen == {}
