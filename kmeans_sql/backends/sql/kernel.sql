-- name: scores
{# Each point with its score for each centre. #}
SELECT
    {{ columns }}
{%- for name, score in scores.items() %},
    {{ score }} AS {{ name }}
{%- endfor %}

FROM {{ points | nest }}
{%- if table %}

CROSS JOIN {{ table | nest }}
{%- endif %}{{ dialect.fence }}

-- name: distance_by_case
{# This and the next end the SELECT of `score`. #}
CASE cluster
{% for distance in distances %}
        WHEN {{ loop.index }} THEN {{ distance }}
{% endfor %}
    END AS distance
FROM (
    {{ assigned | nest }}{{ dialect.fence }}
) AS assigned

-- name: distance_by_lookup
{{ distance }} AS distance
FROM (
    SELECT
        {{ columns | join(", ") }}, cluster
{%- for coordinates in axes %},
        {{ sql.pick("cluster", coordinates) }} AS c{{ loop.index }}
{%- endfor %}

    FROM (
        {{ assigned | nest(8) }}
    ) AS assigned
) AS matched
