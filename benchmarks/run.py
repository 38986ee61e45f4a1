"""`run` against export, scikit-learn and import, from table to table.

python -m benchmarks.run [targets|shapes] [duckdb|postgresql]
"""

import sys
from collections.abc import Callable
from functools import partial

import kmeans_sql
from benchmarks.harness import Timing, database, load, measure, ours, print_row, settle

REPEATS = 3
#: Shape, rows, columns and k.
Case = tuple[str, int, int, int]
HARD = ("heavy_tails", "mostly_zeros", "duplicates", "sorted_rows", "no_clusters")
CASES: dict[str, dict[str, list[Case]]] = {
    "targets": {
        "duckdb": [
            ("customers", 1_000_000, 3, 5),
            ("customers", 10_000_000, 3, 5),
            ("blobs", 10_000_000, 3, 5),
            ("blobs", 5_000_000, 8, 8),
            ("blobs", 1_000_000, 16, 16),
            ("blobs", 5_000_000, 16, 16),
            ("blobs", 300_000, 64, 32),
        ],
        "postgresql": [
            ("customers", 500_000, 3, 5),
            ("customers", 1_000_000, 3, 5),
            ("blobs", 1_000_000, 3, 5),
            ("customers", 5_000_000, 3, 5),
            ("blobs", 1_000_000, 8, 8),
        ],
    },
    "shapes": {
        "duckdb": [
            *((shape, 5_000_000, 4, 6) for shape in HARD),
            ("blobs", 200_000, 8, 100),
            ("customers", 100_000, 3, 5),
            ("customers", 100, 3, 5),
        ],
        "postgresql": [
            *((shape, 1_000_000, 4, 6) for shape in HARD),
            ("blobs", 100_000, 8, 100),
            ("blobs", 100_000, 64, 8),
            ("customers", 100_000, 3, 5),
            ("customers", 100, 3, 5),
        ],
    },
}


def first_and_rerun(url: str, job: Callable[[], Timing], repeats: int) -> tuple[Timing, Timing]:
    """The median time into a database without the output, and then one time over that output."""
    firsts = []
    for _ in range(repeats):
        with kmeans_sql.connect(url) as db:
            for table in ("t_clusters", "rival_clusters"):
                db.engine.query(f"DROP TABLE IF EXISTS {table}")
        settle(url)
        firsts.append(job())
    settle(url)
    return sorted(firsts, key=lambda timing: timing.seconds)[repeats // 2], job()


def compare(engine: str, case: Case, repeats: int) -> None:
    """On DuckDB the rival stops early, as by default. On PostgreSQL it runs until no row moves."""
    # Imported here, or our own process would load scikit-learn and be charged for its memory.
    from benchmarks import rival

    shape, rows, width, k = case
    stop = {} if engine == "duckdb" else rival.UNTIL_NO_ROW_MOVES
    with database(engine) as url:
        cols = load(url, "t", shape, rows, width, k, seed=7)
        run = partial(ours, url, "run", table="t", cols=cols, k=k)
        export = partial(measure, rival.cluster, url, "t", cols, k, stop)
        (mine, again), (theirs, theirs_again) = (
            first_and_rerun(url, job, repeats) for job in (run, export)
        )
    print_row(
        engine,
        f"{shape.replace('_', ' ')}, {rows:,} × {width}, k = {k}",
        f"{mine.seconds:.2f} / {theirs.seconds:.2f}",
        f"{theirs.seconds / mine.seconds:.1f}x",
        f"{again.seconds:.2f} / {theirs_again.seconds:.2f}",
        f"{mine.peak_mb:.0f} / {theirs.peak_mb:.0f}",
        f"{mine.value.sse / theirs.value:.4f}",
    )


def main(suite: str = "targets", *engines: str) -> None:
    columns = ("First run, s", "Speed-up", "Rerun, s", "Peak MB", "SSE ratio")
    print_row("Engine", "Table", *columns, header=True)
    for engine in engines or CASES[suite]:
        for case in CASES[suite][engine]:
            compare(
                engine,
                case,
                REPEATS if suite == "targets" and case[1] * case[2] <= 3_000_000 else 1,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
