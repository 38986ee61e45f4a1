-- name: outliers/farthest
{# The rows that lie farthest from their centres. The `order` decides between equals. #}
SELECT {{ columns | join(", ") }}
FROM {{ scored | nest }} AS scored
WHERE {{ condition }}
ORDER BY distance DESC{% for name in order %}, {{ name }}{% endfor %}

{{ sql.first_rows(count) }}

-- name: outliers/blamed
{# Each row with its score, and the feature along which it lies farthest from the `nearest` centre. #}
SELECT
{% for alias, name in columns.items() %}
    {{ alias }} AS {{ name | quote }},
{% endfor %}
    cluster_id, cluster_label, reach / {{ usual | literal }} AS score,
    {{ sql.pick("blamed", features | map("literal") | list) }} AS column_name
FROM (
    SELECT
        {{ columns | join(", ") }}, cluster_id, cluster_label, reach,
        {{ sql.first_least(numbered("lead", features | length), range(1, features | length + 1) | list) }} AS blamed
    FROM (
        SELECT
            {{ columns | join(", ") }}, cluster_id, cluster_label, reach
{%- for own in axes %},
            -{{ sql.distance(own | map("prefixed", "x") | list, own | map("prefixed", "c") | list, power) }} AS lead{{ loop.index }}
{%- endfor %}

        FROM (
            SELECT
                *
{%- for coordinates in centers %},
                {{ sql.pick("nearest", coordinates | map("literal") | list) }} AS c{{ loop.index }}
{%- endfor %}

            FROM {{ points | nest(12) }} AS points{{ dialect.fence }}
        ) AS matched{{ dialect.fence }}
    ) AS measured{{ dialect.fence }}
) AS compared
