{# The rows that get a cluster, numbered by their key, which is the first of `columns`. #}
SELECT
    ROW_NUMBER() OVER (ORDER BY {{ (columns[:keys] + xs) | join(", ") }}) AS id,
    {{ (columns + xs) | join(", ") }}
FROM {{ points | nest }} AS points
WHERE {{ summed("{}", xs) }} IS NOT NULL
