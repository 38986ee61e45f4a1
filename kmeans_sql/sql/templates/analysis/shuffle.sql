{# The points, numbered in a random order that depends on their values alone. #}
SELECT ROW_NUMBER() OVER (ORDER BY {{ sql.uniform(a, b) }}, {{ xs | join(", ") }}) AS id, w, h, {{ xs | join(", ") }}
FROM {{ points | nest }} AS points
