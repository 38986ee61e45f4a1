"""Frozen nights against scikit-learn, the cost of the history, and questions over 365 versions.

python -m benchmarks.history [ENGINE ROWS [SHAPE WIDTH K]]

Each night changes another 1% of the rows, and each figure is the median of three.
"""

import sys
from datetime import date, timedelta
from statistics import median

import kmeans_sql
from benchmarks.harness import database, load, measure, ours, print_row, settle
from benchmarks.nightly import execute, rival_refresh

CASES = [("duckdb", 10_000_000), ("postgresql", 2_000_000)]
FIRST_DAY = date(2024, 1, 1)
VERSIONS = 365


def change_rows(url: str, night: int) -> None:
    execute(url, f"UPDATE points SET v1 = v1 * 1.5, v2 = v2 * 1.5 WHERE id % 100 = {night}")


def refresh_with_history(url: str, as_of: date) -> tuple[float, int]:
    """Refresh, and give the seconds spent on the history and the versions, and the rows moved."""
    spent = []
    with kmeans_sql.connect(url) as db:
        db.engine.echo = lambda sql, seconds: spent.append(
            seconds if "cluster_history" in sql or "kmeans_version" in sql else 0
        )
        moved = db.refresh("points", as_of=as_of).moved_rows
    return sum(spent), moved or 0


def invent_nights(url: str, latest: int, rows: int, moved: int, k: int) -> None:
    """Add versions up to 365, in pairs that move as many keys as a real night did, and back."""
    first = latest + 1 + (VERSIONS - latest) % 2
    step = rows // moved
    nights = f"generate_series({latest + 1}, {VERSIONS}) AS nights (n)"
    dated = f"DATE '{FIRST_DAY}' + CAST(n AS INTEGER) - 1"
    away = f"cluster_id % {k} + 1"
    execute(
        url,
        f"INSERT INTO kmeans_versions SELECT model, n, NULL, command, {dated}, 1, published_at,"
        " fitted_rows, skipped_rows, fitted_in, numbered_in, history_from, NULL, unique_key,"
        " definition, layout"
        f" FROM kmeans_versions, {nights} WHERE version = {latest}",
        "INSERT INTO kmeans_version_clusters SELECT model, n, group_id, cluster_id, label,"
        f" row_count, sse FROM kmeans_version_clusters, {nights} WHERE version = {latest}",
        f"INSERT INTO points_cluster_history SELECT id,"
        f" CASE (n - {first}) % 2 WHEN 0 THEN cluster_id ELSE {away} END,"
        f" CASE (n - {first}) % 2 WHEN 0 THEN {away} ELSE cluster_id END, n, {dated}"
        f" FROM points_clusters JOIN {nights}"
        f" ON id % {step} = CAST(FLOOR((n - {first}) / 2) AS INTEGER) % {step}"
        f" WHERE n >= {first} ORDER BY n",
    )


def compare(engine: str, rows: int, shape: str = "customers", width: int = 3, k: int = 5) -> None:
    with database(engine) as url:
        cols = load(url, "points", shape, rows, width, k)
        model = ours(url, "run", table="points", cols=cols, k=k, as_of=FIRST_DAY).value.fitted
        execute(url, "CREATE TABLE rival_clusters AS SELECT * FROM points_clusters")
        frozen, rival, refits = [], [], []
        for night in (1, 2, 3):
            change_rows(url, night)
            settle(url)
            as_of = FIRST_DAY + timedelta(night)
            frozen.append(ours(url, "refresh", model="points", frozen=True, as_of=as_of))
            settle(url)
            rival.append(
                measure(rival_refresh, url, cols, model, True, preload=["benchmarks.nightly"])
            )
            assert frozen[-1].value.moved_rows == rival[-1].value
            execute(url, "DROP TABLE rival_moves")
        for night in (4, 5, 6):
            change_rows(url, night)
            settle(url)
            as_of = FIRST_DAY + timedelta(night)
            preload = [f"kmeans_sql.backends.{engine}.engine", __spec__.name]
            refits.append(measure(refresh_with_history, url, as_of, preload=preload))
        invent_nights(url, 7, rows, int(median(timing.value[1] for timing in refits)), k)
        questions = {
            "members": {"on": FIRST_DAY, "output": "mailed"},
            "moves": {"since": FIRST_DAY, "output": "moved"},
        }
        answers = []
        for method, options in questions.items():
            timings = []
            for _ in range(3):
                execute(url, f"DROP TABLE IF EXISTS {options['output']}")
                settle(url)
                timings.append(ours(url, method, model="points", **options).seconds)
            answers.append(median(timings))
        with kmeans_sql.connect(url) as db:
            logged = db.engine.count("points_cluster_history")
    quick, slow, refit = (median(t.seconds for t in timings) for timings in (frozen, rival, refits))
    share = median(timing.value[0] / timing.seconds for timing in refits)
    table = f"{rows:,} × {width} {shape}, k = {k}"
    print_row(
        engine, table, quick, slow, slow / quick, refit, f"{share:.1%}", f"{logged:,}", *answers
    )


if __name__ == "__main__":
    print_row(
        *("Engine", "Table", "refresh --frozen, s", "scikit-learn, s", "Speed-up", "refresh, s"),
        *("Of that, history", "Rows of history", "members, s", "moves, s"),
        header=True,
    )
    given = [int(word) if word.isdecimal() else word for word in sys.argv[1:]]
    for case in [given] if given else CASES:
        compare(*case)
