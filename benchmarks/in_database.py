"""`run` against what else clusters inside PostgreSQL: `python -m benchmarks.in_database`.

It needs PostGIS. The textbook loop's time is one iteration's, times the iterations that plain
Lloyd takes from a k-means++ start.
"""

import kmeans_sql
from benchmarks.harness import database, load, ours, print_row, settle
from benchmarks.textbook import seconds, textbook_iteration

ROWS, K = 1_000_000, 5
SCALED = """
    SELECT t.*, (v1 - m1) / s1 AS x, (v2 - m2) / s2 AS y, (v3 - m3) / s3 AS z
    FROM t,
        (SELECT avg(v1), avg(v2), avg(v3), stddev_pop(v1), stddev_pop(v2), stddev_pop(v3)
         FROM t)
        AS spread (m1, m2, m3, s1, s2, s3)
"""
POSTGIS = f"""
    CREATE TABLE postgis_clusters AS
    SELECT id, v1, v2, v3, ST_ClusterKMeans(ST_MakePoint(x, y, z), {K}) OVER () AS cluster_id
    FROM ({SCALED}) AS scaled
"""
POSTGIS_SSE = f"""
    SELECT sum(sse) FROM (
        SELECT count(*) * (var_pop(x) + var_pop(y) + var_pop(z)) AS sse
        FROM ({SCALED}) AS scaled JOIN postgis_clusters USING (id) GROUP BY cluster_id
    ) AS clusters
"""


def main() -> None:
    print_row("Table", "Ours, s", "PostGIS, s", "SSE ratio", "Textbook, s", header=True)
    for shape in ("customers", "blobs"):
        with database("postgresql") as url, kmeans_sql.connect(url) as db:
            cols = load(url, "t", shape, ROWS, 3, K, seed=7)
            db.engine.query("CREATE EXTENSION postgis")
            mine = ours(url, "run", table="t", cols=cols, k=K)
            settle(url)
            postgis = seconds(db.engine, POSTGIS)
            ratio = mine.value.sse / db.engine.value(POSTGIS_SSE)
            passes = db.run("t", cols, K, init="kmeans++", no_write=True).iterations
            textbook = (
                f"{textbook_iteration(db.engine, cols, K) * passes:.0f} ({passes} iterations)"
            )
        print_row(shape, mine.seconds, postgis, f"{ratio:.4f}", textbook)


if __name__ == "__main__":
    main()
