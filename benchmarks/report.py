"""`report` and `run --plot` against the run that they describe.

python -m benchmarks.report [ENGINE ROWS [SHAPE WIDTH K]]

The import of matplotlib counts toward their time.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import database, load, ours, print_row, settle

CASES = [
    ("duckdb", 10_000_000, "customers", 3, 5),
    ("duckdb", 10_000_000, "blobs", 8, 8),
    ("duckdb", 10_000_000, "mostly_zeros", 2, 4),
    ("postgresql", 10_000_000, "customers", 3, 5),
]


def compare(engine: str, rows: int, shape: str = "customers", width: int = 3, k: int = 5) -> None:
    with database(engine) as url, tempfile.TemporaryDirectory() as folder:
        options = {"table": "points", "cols": load(url, "points", shape, rows, width, k), "k": k}
        run = ours(url, "run", **options)
        settle(url)
        page = Path(folder, "report.html")
        report = ours(url, "report", model="points", out=page)
        plotted = ours(url, "run", **options, model="plotted", plot=Path(folder, "plot.png"))
        print_row(
            engine,
            f"{rows:,} × {width}, k = {k} ({shape})",
            run.seconds,
            report.seconds,
            report.seconds / run.seconds,
            page.stat().st_size / 1e6,
            plotted.seconds,
        )


if __name__ == "__main__":
    titles = ("run, s", "report, s", "report / run", "report, MB", "run --plot, s")
    print_row("Engine", "Table", *titles, header=True)
    given = [int(word) if word.isdecimal() else word for word in sys.argv[1:]]
    for case in [given] if given else CASES:
        compare(*case)
