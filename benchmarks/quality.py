"""The default fit's SSE against the best known, on public sets: `python -m benchmarks.quality DIR`.

DIR holds the sets as CSV files and `answers.json`, which lists for each its `file`, `columns`,
`k`, `scale` and `best_sse`. The sets may not be redistributed, so they are not in this project.
"""

import json
import statistics
import sys
from pathlib import Path

import duckdb

import kmeans_sql
from benchmarks.harness import print_row


def main(folder: Path, seeds: int, only: list[str]) -> None:
    print_row("Set", "k", "Seeds", "Worst excess SSE", "Median seconds", header=True)
    for name, known in json.loads((folder / "answers.json").read_text())["sets"].items():
        if only and name not in only:
            continue
        connection = duckdb.connect()
        files = [known["file"]] if isinstance(known["file"], str) else known["file"]
        for file in files:
            connection.read_csv(folder / file).to_table(Path(file).name.split(".")[0])
        query = known.get("query", f"FROM {Path(files[0]).name.split('.')[0]}")
        connection.execute(f"CREATE TABLE points AS {query}")
        db, options = kmeans_sql.connect(connection), {"scale": known["scale"], "no_write": True}
        for case in known.get("by_k", [known]):
            runs = [
                db.run("points", known["columns"], case["k"], seed=seed, **options)
                for seed in range(seeds)
            ]
            excess = max(run.sse / case["best_sse"] - 1 for run in runs)
            seconds = statistics.median(run.seconds for run in runs)
            print_row(name, case["k"], len(runs), f"{max(excess, 0):.4%}", seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 20, sys.argv[3:])
