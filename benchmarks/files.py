"""A CSV file in, as a whole process: `run --file` against pandas with scikit-learn.

python -m benchmarks.files [--rows N] [--repeats N]
"""

import argparse
import json
import tempfile
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.harness import database, ours, print_row, process
from benchmarks.shapes import make
from kmeans_sql import connect

RIVAL = """
import json, sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

file, cols, k, *export = sys.argv[1:]
rows = pd.read_csv(file)
model = KMeans(int(k), random_state=0).fit(StandardScaler().fit_transform(rows[cols.split(",")]))
if export:
    rows.assign(cluster_id=model.labels_ + 1).to_csv(export[0], index=False)
print(json.dumps({"sse": model.inertia_}))
"""
CASES = [("customers", 3, 5), ("blobs", 8, 8)]


def write_csv(path: Path, shape: str, rows: int, width: int, k: int) -> str:
    """A file of an id and numbers with four decimals, whose names are returned as for --cols."""
    values = make(shape, rows, width, k, 0).round(4)
    columns = {f"v{i}": np.ascontiguousarray(column) for i, column in enumerate(values.T, 1)}
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.register("generated", {"id": np.arange(rows), **columns})
        connection.table("generated").to_csv(str(path))
    return ",".join(columns)


def timed(arguments: list[str], repeats: int) -> tuple[float, float]:
    """The time that Python takes with these arguments, and the SSE that it prints."""
    timing = process(arguments, repeats)
    return timing.seconds, json.loads(timing.value)["sse"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "rows.csv"), str(Path(folder, "out.csv"))
        print_row("Case", "Export", "Ours, s", "Rival, s", "Speed-up", "SSE ratio", header=True)
        for shape, width, k in CASES:
            cols = write_csv(file, shape, options.rows, width, k)
            run = ["-m", "kmeans_sql", "run", "--file", str(file), "--cols", cols, "--k", str(k)]
            for flags in ([], ["--export", out]):
                seconds, sse = timed([*run, "--json", *flags], options.repeats)
                rival = ["-c", RIVAL, str(file), cols, str(k), *flags[1:]]
                theirs, their_sse = timed(rival, options.repeats)
                case, saved = f"{shape}, {options.rows:,} × {width}", "CSV" if flags else "none"
                print_row(case, saved, seconds, theirs, theirs / seconds, f"{sse / their_sse:.4f}")
        print()
        print_row(f"load, {case}", "Seconds", "Peak MB", header=True)
        for engine in ("duckdb", "postgresql"):
            with database(engine) as url:
                connect(url, create=True).close()
                timing = ours(url, "load", file=file)
                print_row(engine, timing.seconds, timing.peak_mb)


if __name__ == "__main__":
    main()
