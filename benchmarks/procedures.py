"""ST_KMEANS against the textbook loop, and the compiled refresh against the command.

python -m benchmarks.procedures [ROWS ...]
"""

import sys

import kmeans_sql
from benchmarks.harness import database, load, ours, print_row, settle
from benchmarks.textbook import seconds, textbook_iteration

K = 5


def count_iterations(db: kmeans_sql.Database) -> int:
    """Those of ST_KMEANS, by plain Lloyd from the same start."""
    ((first, second),) = db.engine.query("SELECT max(v1) - min(v1), max(v2) - min(v2) FROM t")
    order = "v1, v2" if first >= second else "v2, v1"
    start = db.engine.query(f"""
        SELECT avg(v1), avg(v2)
        FROM (
            SELECT *, ntile({K}) OVER (ORDER BY {order}) AS slice
            FROM t
        ) AS slices
        GROUP BY slice ORDER BY slice
    """)
    return db.run("t", "v1,v2", centers=start, scale="none", no_write=True).iterations


def classic(engine_name: str, shape: str, rows: int) -> None:
    """An iteration's time is that of the whole call, with its copy and start, shared out."""
    with database(engine_name) as url:
        load(url, "t", shape, rows, 2, K)
        with kmeans_sql.connect(url) as db:
            db.install()
            total = seconds(db.engine, f"SELECT * FROM st_kmeans('t', 'v1', 'v2', {K}, 1)")
            iterations = count_iterations(db)
            textbook = textbook_iteration(db.engine, ["v1", "v2"], K)
    each = total / iterations
    print_row(engine_name, shape, f"{rows:,}", total, iterations, each, textbook, textbook / each)


def compiled(rows: int) -> None:
    """Both refresh the same model after the same change to 1% of the rows."""
    with database("postgresql") as url:
        cols = load(url, "t", "blobs", rows, 3, K)
        with kmeans_sql.connect(url) as db:
            for model in ("compiled", "command"):
                db.run("t", cols, K, model=model)
            db.install(model="compiled")
            db.engine.query("UPDATE t SET v1 = v1 + 1 WHERE id % 100 = 0")
            settle(url)
            procedure = seconds(db.engine, "CALL compiled_refresh()")
        settle(url)
        command = ours(url, "refresh", model="command")
    print_row(f"{rows:,}", command.value.iterations, procedure, command.seconds)


def main(sizes: list[int]) -> None:
    header = ["ST_KMEANS s", "iterations", "s each", "textbook s each", "ratio"]
    print_row("engine", "shape", "rows", *header, header=True)
    for rows in sizes:
        for engine_name in ("postgresql", "duckdb"):
            for shape in ("blobs", "customers"):
                classic(engine_name, shape, rows)
    print()
    print_row("rows", "iterations", "CALL model_refresh() s", "refresh s", header=True)
    for rows in sizes:
        compiled(rows)


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [10_000, 1_000_000])
