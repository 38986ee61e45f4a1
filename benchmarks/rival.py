"""The rival: export, scikit-learn's KMeans on all cores, and import of the same output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.cluster import KMeans

from benchmarks.shapes import Array
from benchmarks.transfer import transfer

UNTIL_NO_ROW_MOVES = {"tol": 0, "max_iter": 1000}


def z_scores(rows: pa.Table, cols: Sequence[str]) -> Array:
    values = np.empty((len(rows), len(cols)))
    for index, name in enumerate(cols):
        column = rows[name].to_numpy()
        values[:, index] = (column - column.mean()) / (column.std() or 1)
    return values


def with_scores(rows: pa.Table, values: Array, fitted: KMeans) -> pa.Table:
    """The rows with the three columns that kmeans-sql adds."""
    gaps = values - fitted.cluster_centers_[fitted.labels_]
    labels = pa.array([f"Cluster {i + 1}" for i in range(fitted.n_clusters)]).take(fitted.labels_)
    return (
        rows.append_column("cluster_id", pa.array(fitted.labels_ + 1))
        .append_column("cluster_label", labels)
        .append_column("distance", pa.array(np.sqrt(np.einsum("ij,ij->i", gaps, gaps))))
    )


def cluster(url: str, table: str, cols: Sequence[str], k: int, options: dict[str, Any]) -> float:
    """Write rival_clusters and rival_centroids, and return the SSE."""
    with transfer(url) as database:
        rows = database.export(f"SELECT id, {', '.join(cols)} FROM {table}")
        values = z_scores(rows, cols)
        fitted = KMeans(k, random_state=0, copy_x=False, **options).fit(values)
        database.store("rival_clusters", with_scores(rows, values, fitted))
        database.store("rival_centroids", pa.table(list(fitted.cluster_centers_.T), names=cols))
    return float(fitted.inertia_)
