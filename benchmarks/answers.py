"""A frame against scikit-learn, and `profile` and `outliers` against the run that they follow.

python -m benchmarks.answers [frame | ENGINE ROWS]

Each figure is the median of three.
"""

import sys
import time
from statistics import median

import kmeans_sql
from benchmarks.harness import database, load, measure, ours, print_row, settle
from benchmarks.nightly import execute

CASES = [("duckdb", 10_000_000), ("postgresql", 2_000_000)]
FRAMES = [("customers", 5_000_000, 4, 5), ("blobs", 5_000_000, 4, 8), ("customers", 100_000, 4, 5)]
#: Columns of the source that are not in the clusters table: three numbers and two texts.
EXTRAS = {
    "income": "v1 * 7 + id % 1000",
    "visits": "CAST(id % 37 AS INTEGER)",
    "revenue": "v2 * v3",
    "age": "CAST(20 + id % 6 * 10 AS TEXT)",
    "region": "CASE WHEN id % 7 < 2 THEN 'north' WHEN id % 7 < 5 THEN 'south' ELSE 'west' END",
}


def cluster_frame(side: str, shape: str, rows: int, width: int, k: int) -> tuple[float, float]:
    """The seconds from a frame to a frame with clusters, and the SSE."""
    import pandas as pd
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import StandardScaler

    from benchmarks.shapes import make

    frame = pd.DataFrame(make(shape, rows, width, k, 0), columns=list("abcdefgh"[:width])).copy()
    started = time.perf_counter()
    if side == "ours":
        result = kmeans_sql.run(frame, list(frame), k)
        result.to_pandas()
        return time.perf_counter() - started, result.sse
    fitted = KMeans(k, random_state=0).fit(StandardScaler().fit_transform(frame))
    frame.assign(cluster=fitted.labels_)
    return time.perf_counter() - started, fitted.inertia_


def frames() -> None:
    print_row("Frame", "kmeans-sql, s", "scikit-learn, s", "Speed-up", "SSE ratio", header=True)
    for shape, rows, width, k in FRAMES:
        (seconds, sse), (rival, its_sse) = (
            sorted(
                measure(cluster_frame, side, shape, rows, width, k, preload=["duckdb"]).value
                for _ in range(3)
            )[1]
            for side in ("ours", "scikit-learn")
        )
        table = f"{rows:,} × {width} {shape}, k = {k}"
        print_row(table, seconds, rival, rival / seconds, f"{sse / its_sse:.3f}")


def answers(engine: str, rows: int) -> None:
    with database(engine) as url:
        cols = load(url, "plain", "customers", rows, 3, 5)
        extras = ", ".join(f"{sql} AS {name}" for name, sql in EXTRAS.items())
        execute(url, f"CREATE TABLE points AS SELECT *, {extras} FROM plain", "DROP TABLE plain")

        def timed(method: str, **options: object) -> float:
            settle(url)
            return ours(url, method, **options).seconds

        run = median(timed("run", table="points", cols=cols, k=5, model=m) for m in "abc")
        timed("run", table="points", cols=cols, k=5, model="kept", keep="income,age")
        questions = [
            ("profile", {"model": "kept", "profile": "income,age"}),
            ("profile", {"model": "a", "profile": list(EXTRAS)}),
            ("outliers", {"model": "a"}),
        ]
        seconds = [median(timed(name, **options) for _ in range(3)) for name, options in questions]
    print_row(engine, f"{rows:,}", run, *(f"{s:.2f} ({s / run:.0%})" for s in seconds))


if __name__ == "__main__":
    given = [int(word) if word.isdecimal() else word for word in sys.argv[1:]]
    if given in ([], ["frame"]):
        frames()
    if given != ["frame"]:
        headings = ("run, s", "profile of the output, s", "profile by key, s", "outliers, s")
        print_row("Engine", "Rows", *headings, header=True)
        for case in [given] if given else CASES:
            answers(*case)
