{# From each cluster, one point drawn with a chance in proportion to its share of the cluster's
   cost, or of its weight. Each point gets an exponential waiting time, and the shortest wins. #}
{% set fit = "fit" if batch else "0" %}
{% set group = "PARTITION BY " ~ ("fit, " if batch else "") ~ "cluster" %}
SELECT {{ fit }} AS fit, cluster, total, {{ xs | join(", ") }}
FROM (
    SELECT
        {{ "fit, " if batch }}cluster, {{ xs | join(", ") }},
        SUM(chance) OVER ({{ group }}) AS total,
        ROW_NUMBER() OVER (
            {{ group }}
            ORDER BY chance / {{ sql.ln(sql.uniform("(" ~ a ~ " + " ~ (b % 999983 + 1) ~ " * " ~ fit ~ ")", b)) }}
        ) AS place
    FROM (
        SELECT {{ "fit, " if batch }}cluster, h, {{ xs | join(", ") }}, {{ "w * cost" if by_cost else "w" }} AS chance
        FROM (
            {{ assigned | nest(12) }}{{ dialect.fence }}
        ) AS assigned
    ) AS chances
) AS raced
WHERE place = 1 AND total > 0
