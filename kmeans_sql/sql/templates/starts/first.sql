{# The first points in the order of their keys, NULL last, and then of their coordinates. #}
{% set order %}
{% for key in keys %}CASE WHEN {{ key }} IS NULL THEN 1 ELSE 0 END, {{ key }}, {% endfor %}{{ xs | join(", ") }}
{%- endset %}
SELECT {{ xs | join(", ") }}
{% if distinct %}
FROM (
    SELECT
        {{ (keys + xs) | join(", ") }},
        ROW_NUMBER() OVER (PARTITION BY {{ xs | join(", ") }} ORDER BY {{ order }}) AS place
    FROM {{ points | nest }} AS points
) AS repeats
WHERE place = 1
{% else %}
FROM {{ points | nest }} AS points
{% endif %}
ORDER BY {{ order }}
{{ sql.first_rows(count) }}
