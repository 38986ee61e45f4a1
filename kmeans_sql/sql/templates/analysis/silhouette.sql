{# The mean silhouette of one fit. `a` is a point's mean distance to the rest of its cluster, and
   `b` that to the nearest other cluster. A lone row has no `a`, and scores 0. If all rows
   are alone, there is no silhouette.

   A point's own weight is no part of "the rest". A weight above `unit` is that of equal rows,
   of which only one is the point itself. #}
SELECT
    CASE WHEN COUNT(a) > 0 THEN SUM(w * CASE WHEN a < b THEN 1 - a / b WHEN a > b THEN b / a - 1 ELSE 0 END) / SUM(w) END AS score
FROM (
    SELECT
        w,
        SUM(CASE WHEN own = cluster AND weight > itself THEN total / (weight - itself) END) AS a,
        MIN(CASE WHEN own <> cluster THEN total / weight END) AS b
    FROM (
        SELECT
            id, w, own_k{{ fit }} AS own, k{{ fit }} AS cluster,
            CASE WHEN w <= {{ unit | literal }} THEN w ELSE 1 END AS itself,
            SUM(total) AS total,
            SUM(weight) AS weight
        FROM {{ points }} AS pairs
        GROUP BY id, w, own_k{{ fit }}, k{{ fit }}
    ) AS clusters
    GROUP BY id, w
) AS points
