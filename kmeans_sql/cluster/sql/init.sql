-- name: init/draw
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

-- name: init/first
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

-- name: init/random
{# For each fit, points drawn without replacement: each gets an exponential waiting time that is
   shorter the more it weighs, and the first to arrive are taken. #}
SELECT fit, {{ xs | join(", ") }}
FROM (
    SELECT
        fit, {{ xs | join(", ") }},
        ROW_NUMBER() OVER (
            PARTITION BY fit ORDER BY w / {{ sql.ln(sql.uniform("a", "b")) }}, {{ xs | join(", ") }}
        ) AS place
    FROM {{ points }} AS points
    CROSS JOIN {{ sql.inline_table(draws, "draws", ["fit", "a", "b"]) | nest }}
) AS raced
WHERE place <= {{ count }}
ORDER BY fit, place

-- name: sample
{# A point is kept with a chance that grows with its weight and its distance from the mean,
   so far-out points are never lost. Its new weight makes up for those that were dropped. #}
SELECT {{ "w" if weighted else 1.0 | literal }} / {{ sql.least(["chance", 1.0 | literal]) }} AS w, h, {{ xs | join(", ") }}
FROM (
    SELECT
        {{ "w, " if weighted }}h, {{ xs | join(", ") }},
        {{ "w * " if weighted }}({{ even | literal }}
        {%- if mean %} + {{ far | literal }} * ({{ sql.squared_distance(mean | list, mean.values() | map("literal") | list) }}){% endif %}) AS chance
    FROM {{ points | nest }} AS points
) AS chances
WHERE {{ sql.uniform(a, b) }} < chance

-- name: distinct
{# Equal points as one weighted row. #}
SELECT {{ "SUM(w)" if weighted else dialect.as_float(sql.count()) }} AS w, MIN(h) AS h, {{ xs | join(", ") }}
FROM {{ points | nest }} AS points
GROUP BY {{ xs | join(", ") }}
