{# Assignment: each point with its nearest centre as `cluster`, and, to measure, its `cost`.

   `reach` is the best score plus rounding error, so the first centre within reach wins a tie.
   With a margin, it extends that much farther, and `rival` is the last centre within it.

   Put no WHERE directly on the result: planners push it down and copy every score into it. #}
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
        {% filter nest(8) %}{% include "scores.sql" %}{% endfilter +%}
    ) AS scored{{ dialect.fence }}
) AS reached
