{# Each cluster's weight and sum of distances, the weight that is at its centre, and the mean of the
   other points when each pulls in inverse proportion to its distance, which is its `cost`. #}
SELECT
    {{ "fit" if batch else "0 AS fit" }},
    cluster,
    SUM(w) AS weight,
    SUM(w * cost) AS cost,
    SUM(CASE WHEN pull IS NULL THEN w ELSE 0 END) AS resting,
    SUM(pull) AS pull
{%- for x in xs %},
    SUM(pull * {{ x }}) / SUM(pull) AS {{ x }}
{%- endfor %}

FROM (
    SELECT
        {{ "fit, " if batch }}cluster, cost, {{ xs | join(", ") }}, {{ "w" if weighted else 1.0 | literal ~ " AS w" }},
        CASE WHEN cost > {{ nothing | literal }} THEN {{ "w" if weighted else "1" }} / cost END AS pull
    FROM (
        {{ assigned | nest(8) }}{{ dialect.fence }}
    ) AS assigned
) AS pulling
GROUP BY {{ "fit, " if batch }}cluster
