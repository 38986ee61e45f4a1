"""The textbook loop: fill a table of all distances, then update the rows and the centres."""

import time
from collections.abc import Sequence

from kmeans_sql.backends.engine import Engine


def seconds(engine: Engine, sql: str) -> float:
    started = time.perf_counter()
    engine.query(sql)
    return time.perf_counter() - started


def textbook_iteration(engine: Engine, cols: Sequence[str], k: int) -> float:
    """The faster of two on the table t, in temporary tables and writing only the rows that move."""
    means = (
        "SELECT class, "
        + ", ".join(f"avg({c}) AS {c}" for c in cols)
        + " FROM points GROUP BY class"
    )
    squares = " + ".join(f"(p.{c} - c.{c}) * (p.{c} - c.{c})" for c in cols)
    engine.query(f"""
        CREATE TEMPORARY TABLE points AS SELECT *, ntile({k}) OVER (ORDER BY v1) AS class FROM t;
        CREATE TEMPORARY TABLE centers AS {means};
        CREATE TEMPORARY TABLE distances (id bigint, class integer, distance float8);
        ANALYZE points;
        ANALYZE centers
    """)
    iteration = f"""
        TRUNCATE distances;
        INSERT INTO distances
        SELECT p.id, c.class, sqrt({squares}) FROM points AS p CROSS JOIN centers AS c;
        UPDATE points SET class = nearest.class
        FROM (SELECT DISTINCT ON (id) id, class FROM distances ORDER BY id, distance) AS nearest
        WHERE nearest.id = points.id AND nearest.class <> points.class;
        UPDATE centers SET {", ".join(f"{c} = means.{c}" for c in cols)}
        FROM ({means}) AS means WHERE means.class = centers.class
    """
    return min(seconds(engine, iteration) for _ in range(2))
