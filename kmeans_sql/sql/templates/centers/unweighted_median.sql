{# The columns of median.sql, from the engine's own aggregate. #}
SELECT
    {{ "fit" if batch else "0 AS fit" }},
    cluster,
    {{ sql.count() }} AS weight,
    {{ "SUM(cost)" if measure else "0" }} AS cost,
    0 AS gap
{%- for x in xs %},
    PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {{ x }}) AS {{ x }}
{%- endfor %}

FROM (
    {{ assigned | nest }}{{ dialect.fence }}
) AS assigned
GROUP BY {{ "fit, " if batch }}cluster
