{# The distinct points farthest from their centres. One that ties with its centre has a gap of 0,
   since a new centre there would get no row. Costs are compared to 9 digits, so that rounding
   does not decide between equally far points. #}
{% set cost = "MAX(cost)" if distinct else "cost" %}
SELECT
    {{ xs | join(", ") }},
    CASE WHEN {{ "SQRT(%s)" % cost if squared else cost }} > {{ sql.tie_reach("0", xs, rounding) }} THEN {{ cost }} ELSE 0 END AS gap
FROM (
    {{ assigned | nest }}{{ dialect.fence }}
) AS assigned
{% if distinct %}
GROUP BY {{ xs | join(", ") }}
{% endif %}
ORDER BY FLOOR({{ 1e9 | literal }} * {{ sql.ln(cost ~ " + " ~ 1e-300 | literal) }} + {{ 0.5 | literal }}) DESC, {{ xs | join(", ") }}
{{ sql.first_rows(count) }}
