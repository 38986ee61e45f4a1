"""What each option of the method costs, as a multiple of the default run.

python -m benchmarks.method [--engine postgresql] [--rows N] [--shape blobs] [--only TEXT]
"""

import argparse
from typing import Any

import kmeans_sql
from benchmarks import harness
from benchmarks.shapes import SHAPES

WIDTH, K = 3, 5
#: With Euclidean means, no option may take more than this many times the default.
TARGET = 5

EUCLIDEAN_MEANS: list[dict[str, Any]] = [
    *({"init": init} for init in ("first", "random", "kmeans++", "hierarchical")),
    {"init": "kmeans++", "restarts": 10},
    {"init": "hierarchical", "restarts": 10},
    {"scale": "minmax"},
    {"scale": "robust"},
    {"scale": "robust", "weight": "visits"},
    {"log": "visits", "cols": "v1,v2,visits"},
    {"categorical": "region", "cols": "v1,v2,region"},
    {"ordinal": "size=S,M,L", "cols": "v1,v2,size"},
    {"missing": "mean", "cols": "v1,v2,gappy"},
    {"tol": 1e-6},
]
OTHER_GEOMETRIES: list[dict[str, Any]] = [
    {"metric": "cosine"},
    {"metric": "minkowski:3"},
    {"metric": "manhattan"},
    {"metric": "manhattan", "center": "mean"},
    {"center": "median"},
    {"center": "medoid"},
    {"metric": "manhattan", "center": "medoid"},
]
MORE_COLUMNS = """
CREATE TABLE mixed AS
SELECT
    numbers.*,
    1 + id % 97 * (id % 13) AS visits,
    'region ' || id % 11 % 6 AS region,
    CASE id % 3 WHEN 0 THEN 'S' WHEN 1 THEN 'M' ELSE 'L' END AS size,
    CASE WHEN id % 10 > 0 THEN v3 END AS gappy
FROM numbers
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["duckdb", "postgresql"], default="duckdb")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--shape", choices=SHAPES, default="customers")
    parser.add_argument("--only", default="", help="time only the options that hold this text")
    given = parser.parse_args()
    with harness.database(given.engine) as url:
        cols = harness.load(url, "numbers", given.shape, given.rows, WIDTH, K)
        with kmeans_sql.connect(url) as db:
            db.engine.query(MORE_COLUMNS)
        harness.print_row("Options", "Seconds", "× default", "Target", "Passes", header=True)
        default = 0.0
        for options in [{}, *EUCLIDEAN_MEANS, *OTHER_GEOMETRIES]:
            name = " ".join(f"--{key} {value}" for key, value in options.items() if key != "cols")
            if options and given.only not in name:
                continue
            timing = _time(url, {"table": "mixed", "key": "id", "cols": cols, "k": K, **options})
            default = default or timing.seconds
            target = TARGET if options in EUCLIDEAN_MEANS else ""
            ratio, passes = timing.seconds / default, timing.value.iterations
            harness.print_row(name or "default", timing.seconds, ratio, target, passes)


def _time(url: str, options: dict[str, Any]) -> harness.Timing:
    """A first run, which creates its tables."""
    harness.settle(url)
    timing = harness.ours(url, "run", **options)
    with kmeans_sql.connect(url) as db:
        db.drop("mixed")
    return timing


if __name__ == "__main__":
    main()
