{# Assignment: each point with its nearest centre as `cluster` and, to measure, its `cost`.

   The first centre wins a tie. Dot-product scores have that built into their biases. Otherwise
   `reach` is the best score plus rounding error, and the first centre within reach wins. With a
   margin, `reach` extends that much farther, and `rival` is the last centre within it. With
   `allowances` the margin between two centres is the sum of theirs, and `own` is the nearest's.
   A dot score grows with the distance by at most `slope`.

   Put no WHERE directly on the result: planners push it down and copy every score into it. #}
{% set ids = centers.ids or range(1, centers.coordinates | length + 1) %}
{% set scores = ids | map("prefixed", "s") | list %}
{% set best = sql.least(scores) %}
{% set scored %}{% include "scores.sql" %}{% endset %}
{% macro within(id, place) %}
s{{ id }} <= reach{{ " + " ~ ("(own + " ~ allowances[place] | literal ~ ") * slope" if centers.rounding else "own + " ~ allowances[place] | literal) if allowances }}
{%- endmacro %}
{% if centers.rounding and margin is none %}
SELECT
    {{ columns }},
{% if measure %}
    {{ sql.cost("best", xs, true, metric) }} AS cost,
{% endif %}
{% set first = sql.first_least(scores, ids, "best") %}
    {{ sql.unless_gaps(first, xs) if gaps and centers.packed else first }} AS cluster
FROM (
    SELECT *, {{ best }} AS best
    FROM (
        {{ scored | nest(8) }}
    ) AS scored
) AS ranked
{% else %}
SELECT
    {{ columns }},
{% if measure %}
    {{ sql.cost("best", xs, centers.rounding, metric) }} AS cost,
{% endif %}
{% if margin is not none %}
    CASE{% for id in ids | reverse %} WHEN {{ within(id, loop.revindex0) }} THEN {{ id }}{% endfor %} END AS rival,
{% endif %}
    CASE{% for id in ids %} WHEN {{ within(id, loop.index0) }} THEN {{ id }}{% endfor %} END AS cluster
FROM (
    SELECT
        {{ columns }}, {{ scores | join(", ") }},
{% if measure %}
        {{ best }} AS best,
{% endif %}
{% if allowances %}
        {{ sql.first_least(scores, allowances | map("literal") | list) }} AS own,
{% if centers.rounding %}
        SQRT(ABS({{ sql.cost(best, xs, true, metric) }}) + {{ centers.rounding }}) + {{ allowances | max | literal }} AS slope,
        {{ best }} + {{ centers.rounding }} AS reach
{% else %}
        {{ sql.tie_reach(best, xs, rounding) }} AS reach
{% endif %}
{% elif centers.rounding %}
        {{ best }} + {{ margin | literal }} * SQRT(ABS({{ sql.cost(best, xs, true, metric) }}) + {{ centers.rounding }})
            + ({{ (margin * margin / 2) | literal }} + {{ centers.rounding }}) AS reach
{% else %}
        {{ sql.tie_reach(best, xs, rounding) }}
        {{- " + " ~ (margin if margin is string else margin | literal) if margin is not none }} AS reach
{% endif %}
    FROM (
        {{ scored | nest(8) }}
    ) AS scored{{ dialect.fence }}
) AS reached
{% endif %}
