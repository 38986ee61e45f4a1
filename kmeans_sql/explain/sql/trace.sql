-- name: explain/rows
{# The rows that get a cluster, numbered by their key, which is the first of `columns`. #}
SELECT
    ROW_NUMBER() OVER (ORDER BY {{ (columns[:keys] + xs) | join(", ") }}) AS id,
    {{ (columns + xs) | join(", ") }}
FROM {{ points | nest }} AS points
WHERE {{ summed("{}", xs) }} IS NOT NULL

-- name: explain/distances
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
