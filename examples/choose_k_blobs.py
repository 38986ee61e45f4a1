"""Choose k for four round blobs, and cluster them with it."""

import random

import duckdb

import kmeans_sql

BLOBS = [(0, 0), (9, 1), (2, 10), (11, 12)]

chance = random.Random(0)
points = [(chance.gauss(x, 1), chance.gauss(y, 1)) for x, y in BLOBS for _ in range(100)]
connection = duckdb.connect()
connection.execute(
    "CREATE TABLE blobs AS SELECT p[1] AS x, p[2] AS y FROM unnest(?) t(p)", [points]
)

with kmeans_sql.connect(connection) as db:
    choice = db.choose_k("blobs", ["x", "y"], k="2-6")
    for score in choice.scores:
        print(f"k = {score.k}: SSE {score.sse:6.1f}, silhouette {score.silhouette:.2f}")
    print(f"Recommended: k = {choice.recommended_k}. {choice.reason}")

    for cluster in db.run("blobs", ["x", "y"], k=choice.recommended_k).clusters:
        print(cluster.size, "points around", [round(v) for v in cluster.center.values()])
