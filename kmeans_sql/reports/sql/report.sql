-- name: reports/sample
{# Distinct points, each kept with its cluster's chance. `grouped` counts the copies first and
   multiplies the chance by them, which is slower but cannot miss a common point. #}
{% set luck = sql.uniform(a, b) %}
{% set chance = sql.pick("cluster", chances) %}
SELECT cluster, {{ sql.count() }} AS copies, {{ xs | join(", ") }}
FROM {{ assigned | nest }} AS assigned
WHERE {{ "0" if grouped else luck }} < {{ chance }}
GROUP BY cluster, {{ xs | join(", ") }}
{% if grouped %}
HAVING MIN({{ luck }}) < {{ sql.count() }} * MIN({{ chance }})
{% endif %}
ORDER BY MIN({{ luck }}) / MIN({{ chance }}) / {{ sql.count() }}, {{ xs | join(", ") }}
{{ sql.first_rows(limit) }}
