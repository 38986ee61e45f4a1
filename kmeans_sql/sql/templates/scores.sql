{# Each point with its score for each centre: the distance, or the cheaper |c|²/2 - x·c. #}
SELECT
    {{ columns }}
{%- for center in centers.coordinates %},
{% if centers.biases %}
    {{ centers.biases[loop.index0] }} - {{ summed("{} * {}", xs, center, sign=" - ") }}
{%- elif centers.packed %}
    {{ sql.packed_score(center[0], centers.rounding) }}
{%- else %}
    {{ sql.distance(xs, center, metric.power) }}
{%- endif %} AS {{ scores[loop.index0] }}
{%- endfor %}

{% if centers.packed %}
FROM {{ sql.packed_points(points, xs, gaps) | nest }}
{%- else %}
FROM {{ points | nest }} AS points
{%- endif %}
{%- if centers.table %}

CROSS JOIN {{ centers.table | nest }}
{%- endif %}{{ dialect.fence }}
