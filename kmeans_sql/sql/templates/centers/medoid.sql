{# Each cluster's candidate with the least sum of distances to its points. Of sums that agree to
   rounding, that of the present centre wins, and then that of the lowest coordinates. #}
{% set cs = numbered("c", xs | length) | join(", ") %}
SELECT cluster, {{ cs }}
FROM (
    SELECT cluster, {{ cs }}, ROW_NUMBER() OVER (PARTITION BY cluster ORDER BY newcomer, {{ cs }}) AS choice
    FROM (
        SELECT cluster, newcomer, {{ cs }}, total, MIN(total) OVER (PARTITION BY cluster) AS best
        FROM (
            SELECT tried, SUM({{ "w * " if weighted }}({{ distance }})) AS total
            FROM {{ points }} AS assigned
            JOIN {{ candidates }} AS candidates ON candidates.cluster = assigned.cluster
            GROUP BY tried
        ) AS totals
        JOIN {{ candidates }} AS candidates ON candidates.tried = totals.tried
    ) AS compared
    WHERE total <= best * {{ (1 + 1e-11) | literal }}
) AS tied
WHERE choice = 1
