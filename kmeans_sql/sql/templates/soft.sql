{# Scored rows with each cluster's membership, as in fuzzy c-means: in proportion to 1 / distance².
   Distances are taken relative to the least, so a row at a centre divides by no zero. #}
{% set ids = range(1, centers | length + 1) %}
{% set carried = columns | list | join(", ") %}
SELECT
{% for alias, name in columns.items() %}
    {{ alias }} AS {{ name | quote }},
{% endfor %}
{% for id in ids %}
    pull{{ id }} / total AS {{ memberships[loop.index0] }}{{ "," if not loop.last }}
{% endfor %}
FROM (
    SELECT {{ carried }}, {{ numbered("pull", ids | length) | join(", ") }}, {{ summed("{}", numbered("pull", ids | length)) }} AS total
    FROM (
        SELECT
            {{ carried }}
{%- for id in ids %},
            CASE WHEN d{{ id }} <= best THEN 1 WHEN best < {{ 1e-100 | literal }} * d{{ id }} THEN 0 ELSE (best / d{{ id }}) * (best / d{{ id }}) END AS pull{{ id }}
{%- endfor %}

        FROM (
            SELECT {{ carried }}, {{ numbered("d", ids | length) | join(", ") }},
                CASE WHEN assigned IS NOT NULL THEN {{ sql.least(numbered("d", ids | length)) }} END AS best
            FROM (
                SELECT
                    {{ carried }}, assigned
{%- for center in centers %},
                    {{ sql.distance(xs, center | map("literal") | list, power) }} AS d{{ loop.index }}
{%- endfor %}

                FROM {{ points | nest(16) }} AS points{{ dialect.fence }}
            ) AS measured{{ dialect.fence }}
        ) AS compared{{ dialect.fence }}
    ) AS pulled{{ dialect.fence }}
) AS summed
