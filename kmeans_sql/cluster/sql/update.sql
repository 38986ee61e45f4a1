-- name: update
{# Update: each cluster's weight and mean, and its cost if that was measured. #}
{% set times = "w * " if weighted else "" %}
{% set weight = "SUM(w)" if weighted else sql.count() %}
SELECT
    {{ "fit" if batch else "0 AS fit" }},
    cluster,
    {{ weight }} AS weight,
    {{ "SUM(" ~ times ~ "cost)" if measure else "0" }} AS cost
{%- for x in xs %},
    SUM({{ times }}{{ x }}) / {{ weight }} AS {{ x }}
{%- endfor %}

FROM (
    {{ assigned | nest }}
) AS assigned
GROUP BY {{ "fit, " if batch }}cluster

-- name: farthest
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

-- name: moved
{# The weight of the points whose nearest centre is no longer the one in `earlier`. #}
SELECT COALESCE(SUM(CASE WHEN cluster <> earlier THEN {{ "w" if weighted else 1 }} END), 0) AS moved
FROM (
    {{ assigned | nest }}
) AS assigned
