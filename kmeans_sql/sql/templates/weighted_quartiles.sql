{# The quartiles of each axis, interpolated between rows as PERCENTILE_CONT does. The weight is cut
   into rows of one `unit`, and each of those is read at its middle. The highest value stands in
   where rounding leaves the sum of the weights short. #}
{% set groups, measure = [], false %}
{% set cumulated %}{% include "cumulated.sql" %}{% endset %}
SELECT axis{% for i in (1, 2, 3) %}, low{{ i }} + fraction{{ i }} * (high{{ i }} - low{{ i }}) AS q{{ i }}{% endfor %}

FROM (
    SELECT
        axis
{%- for i in (1, 2, 3) %}
{% set place = "gaps * %d / 4" % i %},
        MAX({{ place }} - FLOOR({{ place }})) AS fraction{{ i }},
        COALESCE(MIN(CASE WHEN reached > (FLOOR({{ place }}) + {{ 0.5 | literal }}) * unit THEN v END), MAX(v)) AS low{{ i }},
        COALESCE(MIN(CASE WHEN reached > (FLOOR({{ place }}) + {{ 1.5 | literal }}) * unit THEN v END), MAX(v)) AS high{{ i }}
{%- endfor %}

    FROM (
        SELECT axis, v, reached, unit, FLOOR(total / unit - {{ 0.5 | literal }}) AS gaps
        FROM (
            {{ cumulated | nest(12) }}
        ) AS cumulated
        CROSS JOIN (
{% if weighted %}
            SELECT MIN(CASE WHEN w < 1 THEN w ELSE 1 END) AS unit FROM {{ points | nest(12) }} AS points
{% else %}
            SELECT {{ 1.0 | literal }} AS unit
{% endif %}
        ) AS units
    ) AS counted
    GROUP BY axis
) AS neighbours
