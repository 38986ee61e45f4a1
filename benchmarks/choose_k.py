"""`choose-k --k 2-10` against scikit-learn fitting each k, with a sampled silhouette.

python -m benchmarks.choose_k [--engine postgresql] [--rows 5000000] [--shapes blobs,customers]
"""

import argparse
from collections.abc import Sequence

from benchmarks.harness import database, load, measure, ours, print_row

KS = range(2, 11)
#: As many as `choose-k` takes.
SILHOUETTE_POINTS = 1_200


def rival(url: str, cols: Sequence[str]) -> dict[int, tuple[float, float]]:
    """Export once, and give each k's SSE and silhouette."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    from benchmarks.rival import z_scores
    from benchmarks.transfer import transfer

    with transfer(url) as source:
        values = z_scores(source.export(f"SELECT {', '.join(cols)} FROM points"), cols)
    fits = (KMeans(k, random_state=0, copy_x=False).fit(values) for k in KS)
    sampled = {"sample_size": SILHOUETTE_POINTS, "random_state": 0}
    return {
        fit.n_clusters: (fit.inertia_, silhouette_score(values, fit.labels_, **sampled))
        for fit in fits
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="duckdb")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--width", type=int, default=3)
    parser.add_argument("--shapes", default="blobs,customers")
    asked = parser.parse_args()
    titles = ("choose-k, s", "scikit-learn, s", "speed-up", "SSE / theirs, worst k", "mean")
    print_row("engine", "table", *titles, "k", "their best silhouette", header=True)
    for shape in asked.shapes.split(","):
        with database(asked.engine) as url:
            cols = load(url, "points", shape, asked.rows, asked.width, 5)
            our = ours(url, "choose_k", table="points", cols=cols, k=KS)
            their = measure(rival, url, cols, preload=["benchmarks.rival", "sklearn.metrics"])
        ratios = [score.sse / their.value[score.k][0] for score in our.value.scores]
        print_row(
            asked.engine,
            f"{shape}, {asked.rows:,} × {asked.width}",
            our.seconds,
            their.seconds,
            their.seconds / our.seconds,
            f"{max(ratios):.3f}",
            f"{sum(ratios) / len(ratios):.3f}",
            our.value.recommended_k,
            max(KS, key=lambda k: their.value[k][1]),
        )


if __name__ == "__main__":
    main()
