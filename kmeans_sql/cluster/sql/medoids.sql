-- name: centers/candidates
{# The distinct points that may become each cluster's medoid: the one at its present centre, and
   those nearest to its anchor. A row of `anchors` is a cluster, a radius beyond which no point is
   sorted, the anchor and the present centre. #}
{% set columns = xs | join(", ") %}
{% set cs = numbered("c", xs | length) %}
{% set ps = numbered("p", xs | length) %}
SELECT cluster, cluster * {{ count }} + place AS tried, newcomer{% for x in xs %}, {{ x }} AS {{ cs[loop.index0] }}{% endfor %}

FROM (
    SELECT
        cluster, {{ columns }}, MIN(newcomer) AS newcomer,
        ROW_NUMBER() OVER (PARTITION BY cluster ORDER BY MIN(newcomer), MIN(away), {{ columns }}) AS place
    FROM (
        SELECT
            cluster, {{ columns }}, radius, {{ sql.distance(xs, cs) }} AS away,
            CASE WHEN {{ sql.distance(xs, ps) }} > 0 THEN 1 ELSE 0 END AS newcomer
        FROM {{ points }} AS assigned
        JOIN {{ sql.inline_table(anchors, "anchors", ["owner", "radius"] + cs + ps) | nest(8) }}
            ON owner = cluster
    ) AS measured
    WHERE away <= radius
{%- if metric.unit_length %} AND {{ sql.squared_length(xs) }} > 0{% endif %}

    GROUP BY cluster, {{ columns }}
) AS ranked
WHERE place <= {{ count }}

-- name: centers/medoid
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

-- name: centers/weiszfeld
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
