{# The output rows. The distance is computed from differences, which do not cancel. #}
SELECT
{% for alias, name in columns.items() %}
    {{ alias }} AS {{ name | quote }},
{% endfor %}
    {{ sql.pick("cluster", ids) }} AS cluster_id,
    {{ sql.pick("cluster", labels) }} AS cluster_label,
{% if stack %}
    {{ sql.packed_score(sql.packed_literal(stack) ~ "[cluster]", false) }} AS distance
FROM (
    {{ assigned | nest }}
) AS assigned
{% elif dialect.looks_up_centers %}
    {{ distance(numbered("c", xs | length)) }} AS distance
FROM (
    SELECT
        {{ (columns | list + xs) | join(", ") }}, cluster
{%- for x in xs %},
        {{ sql.pick("cluster", centers | map(attribute=loop.index0) | list) }} AS c{{ loop.index }}
{%- endfor %}

    FROM (
        {{ assigned | nest(8) }}
    ) AS assigned
) AS matched
{% else %}
    CASE cluster
{% for center in centers %}
        WHEN {{ loop.index }} THEN {{ distance(center) }}
{% endfor %}
    END AS distance
FROM (
    {{ assigned | nest }}{{ dialect.fence }}
) AS assigned
{% endif %}
