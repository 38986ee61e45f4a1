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
