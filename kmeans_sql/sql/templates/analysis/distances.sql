{# Each point's distance to each centre. #}
SELECT
    id, cluster
{%- for center in centers %},
    {{ metric.published(dialect, xs, center | map("literal") | list) }} AS d{{ loop.index }}
{%- endfor %}

FROM (
    {{ assigned | nest }}
) AS assigned
ORDER BY id
