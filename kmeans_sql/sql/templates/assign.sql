{# Assignment: each point with its nearest centre as `cluster`, and, to measure, its `cost`.

   A score is the distance, or the cheaper |c|²/2 - x·c where `centers.biases` is set. `reach` is
   the best score plus rounding error, so the first centre within reach wins a tie. With a margin,
   `reach` extends that much farther, and `rival` is the last centre within it. #}
{% set columns = ((["fit"] if centers.table else []) + carry + xs) | join(", ") %}
{% set ids = centers.ids or range(1, centers.coordinates | length + 1) %}
{% set scores = ids | map("prefixed", "s") | list %}
SELECT
    {{ columns }},
{% if measure %}
    {{ "2 * best + " ~ sql.squared_length(xs) if centers.biases else "best * best" if metric.squared else "best" }} AS cost,
{% endif %}
{% if margin is not none %}
    CASE{% for id in ids | reverse %} WHEN s{{ id }} <= reach THEN {{ id }}{% endfor %} END AS rival,
{% endif %}
    CASE{% for id in ids %} WHEN s{{ id }} <= reach THEN {{ id }}{% endfor %} END AS cluster
FROM (
    SELECT
        {{ columns }}, {{ scores | join(", ") }},
{% if measure %}
        {{ sql.least(scores) }} AS best,
{% endif %}
{% set best = sql.least(scores) %}
{% if not centers.biases %}
        {{ best }} * {{ (1 + rounding) | literal }} + {{ rounding | literal }} * ({% for x in xs %}{{ " + " if not loop.first }}ABS({{ x }}){% endfor %})
        {{- " + " ~ margin | literal if margin is not none }} AS reach
{% elif margin is none %}
        {{ best }} + {{ centers.rounding }} AS reach
{% else %}
        {{ best }} + {{ margin | literal }} * SQRT(ABS({{ 2.0 | literal }} * {{ best }} + {{ sql.squared_length(xs) }}) + {{ centers.rounding }})
            + ({{ (margin * margin / 2) | literal }} + {{ centers.rounding }}) AS reach
{% endif %}
    FROM (
        SELECT
            {{ columns }}
{%- for center in centers.coordinates %},
{% if centers.biases %}
            {{ centers.biases[loop.index0] }}{% for x in xs %} - {{ x }} * {{ center[loop.index0] }}{% endfor %}
{%- else %}
            {{ sql.distance(xs, center, metric.power) }}
{%- endif %} AS {{ scores[loop.index0] }}
{%- endfor %}

        FROM {{ points | nest(8) }} AS points
{%- if centers.table %}

        CROSS JOIN {{ centers.table | nest(8) }}
{%- endif %}{{ dialect.fence }}
    ) AS scored{{ dialect.fence }}
) AS reached
