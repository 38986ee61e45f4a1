{# How many centres have moved by more than the rounding error of a sum. `shifts` has each
   coordinate of each centre, and what it was `earlier`. #}
SELECT COUNT(*) AS moved
FROM (
    SELECT SUM({{ sql.squared_distance(["coordinate"], ["earlier"]) }}) AS step, SUM(earlier * earlier) AS size
    FROM {{ shifts | nest }} AS shifts
    GROUP BY cluster_id
) AS centers
CROSS JOIN (
    SELECT COALESCE(MIN(gap), 1) AS gap
    FROM (
        SELECT SUM({{ sql.squared_distance(["a.earlier"], ["b.earlier"]) }}) AS gap
        FROM {{ shifts | nest(8) }} AS a
        JOIN {{ shifts | nest(8) }} AS b ON b.dimension = a.dimension AND b.cluster_id > a.cluster_id
        GROUP BY a.cluster_id, b.cluster_id
    ) AS pairs
) AS nearest
WHERE SQRT(step) > {{ 1e-9 | literal }} * (SQRT(size) + SQRT(gap))
