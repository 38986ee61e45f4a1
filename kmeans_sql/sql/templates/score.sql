{# The output rows. The distance is computed from differences, which do not cancel. #}
SELECT
{% for alias, name in columns.items() %}
    {{ alias }} AS {{ name | quote }},
{% endfor %}
    {{ sql.pick("cluster", ids) }} AS cluster_id,
    {{ sql.pick("cluster", labels) }} AS cluster_label,
    {{ distance }} AS distance
FROM (
    SELECT
        {{ (columns | list + xs) | join(", ") }}, cluster
{%- for coordinates in centers %},
        {{ sql.pick("cluster", coordinates) }} AS c{{ loop.index }}
{%- endfor %}

    FROM (
        {{ assigned | nest(8) }}{{ dialect.fence }}
    ) AS assigned{{ dialect.fence }}
) AS matched
