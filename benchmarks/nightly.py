"""`refresh` against a repeated `run` and against scikit-learn, and `predict` against a copy.

python -m benchmarks.nightly [ENGINE ROWS [SHAPE WIDTH K]]
"""

import sys
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sklearn.cluster import KMeans

import kmeans_sql
from benchmarks.harness import database, load, measure, ours, print_row, settle
from benchmarks.rival import UNTIL_NO_ROW_MOVES, with_scores
from benchmarks.transfer import transfer
from kmeans_sql.model import Model

CASES = [
    ("duckdb", 100_000, "customers", 3, 5),
    ("duckdb", 10_000_000, "customers", 3, 5),
    ("duckdb", 5_000_000, "blobs", 8, 8),
    ("postgresql", 1_000_000, "customers", 3, 5),
]


def rival_refresh(url: str, cols: Sequence[str], model: Model, frozen: bool = False) -> int:
    """Export, refit from yesterday's centres or assign to them, import, and list the moves."""
    with transfer(url) as db:
        rows = db.export(f"SELECT id, {', '.join(cols)} FROM points")
        values = np.empty((len(rows), len(cols)))
        for index, feature in enumerate(model.features):
            (axis,) = feature.axes
            values[:, index] = (rows[feature.column].to_numpy() - axis.shift) / axis.scale
        start = np.array([model.point(i) for i in range(1, model.k + 1)])
        fitted = KMeans(model.k, init=start, n_init=1, copy_x=False, **UNTIL_NO_ROW_MOVES)
        if frozen:
            # A fit of the centres themselves leaves them where they are.
            fitted.labels_ = fitted.fit(start.copy()).predict(values)
        else:
            fitted.fit(values)
        db.store("rival_next", with_scores(rows, values, fitted))
        db.store("rival_centroids", pa.table(list(fitted.cluster_centers_.T), names=cols))
        db.execute(
            "CREATE TABLE rival_moves AS SELECT id, a.cluster_id AS from_cluster_id, "
            "b.cluster_id AS to_cluster_id FROM rival_clusters a FULL JOIN rival_next b USING (id) "
            "WHERE a.cluster_id IS DISTINCT FROM b.cluster_id"
        )
        db.execute("DROP TABLE rival_clusters")
        db.execute("ALTER TABLE rival_next RENAME TO rival_clusters")
        return len(db.export("SELECT id FROM rival_moves"))


def execute(url: str, *statements: str) -> None:
    with kmeans_sql.connect(url) as db:
        for statement in statements:
            db.engine.query(statement)


def compare(engine: str, rows: int, shape: str = "customers", width: int = 3, k: int = 5) -> None:
    with database(engine) as url:
        cols = load(url, "points", shape, rows, width, k)
        options = {"table": "points", "cols": cols, "k": k}
        ours(url, "run", **options, model="again")
        model = ours(url, "run", **options).value.fitted
        execute(
            url,
            "CREATE TABLE rival_clusters AS SELECT * FROM points_clusters",
            "UPDATE points SET v1 = v1 * 1.5, v2 = v2 * 1.5 WHERE id % 100 = 0",
        )
        timings = []
        for timed in (
            lambda: ours(url, "refresh", model="points"),
            lambda: ours(url, "run", **options, model="again"),
            lambda: measure(rival_refresh, url, cols, model, preload=[__spec__.name]),
            lambda: ours(url, "predict", model="points", table="points", output="scored"),
            lambda: measure(
                execute,
                url,
                "CREATE TABLE copied AS SELECT * FROM points",
                preload=[f"kmeans_sql.backends.{engine}.engine"],
            ),
        ):
            settle(url)
            timings.append(timed())
    refresh, run, rival, predict, copy = (timing.seconds for timing in timings)
    print_row(
        *(engine, f"{rows:,} × {width} {shape}, k = {k}"),
        f"{timings[0].value.moved_rows:,} / {timings[2].value:,}",
        *(refresh, run, refresh / run, rival, rival / refresh, predict, copy, predict / copy),
    )


if __name__ == "__main__":
    print_row(
        *(
            "Engine",
            "Table",
            "Moved, ours / scikit-learn's",
            "refresh, s",
            "run, s",
            "refresh / run",
        ),
        *("scikit-learn, s", "scikit-learn / refresh", "predict, s", "copy, s", "predict / copy"),
        header=True,
    )
    given = [int(word) if word.isdecimal() else word for word in sys.argv[1:]]
    for case in [given] if given else CASES:
        compare(*case)
