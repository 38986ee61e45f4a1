{# Each point with its score for each centre: the distance, or the cheaper |c|²/2 - x·c. #}
SELECT
    {{ columns }}
{%- for center in centers.coordinates %},
{% if centers.biases %}
    {{ centers.biases[loop.index0] }}{% for x in xs %} - {{ x }} * {{ center[loop.index0] }}{% endfor %}
{%- elif centers.packed %}
    {{ sql.packed_distance("packed", center[0]) }}
{%- else %}
    {{ sql.distance(xs, center, metric.power) }}
{%- endif %} AS {{ scores[loop.index0] }}
{%- endfor %}

{% if centers.packed %}
FROM (SELECT *, {{ sql.pack(xs) }} AS packed FROM {{ points | nest }} AS points) AS points
{%- else %}
FROM {{ points | nest }} AS points
{%- endif %}
{%- if centers.table %}

CROSS JOIN {{ centers.table | nest }}
{%- endif %}{{ dialect.fence }}
