-- name: score
{# The output rows. The distance is computed from differences, which do not cancel. #}
SELECT
{% for alias, name in columns.items() %}
    {{ alias }} AS {{ name | quote }},
{% endfor %}
    {{ sql.pick("cluster", ids) }} AS cluster_id,
    {{ sql.pick("cluster", labels) }} AS cluster_label,
    {{ distance_and_source }}

-- name: soft
{# Scored rows with each cluster's membership, as in fuzzy c-means: in proportion to 1 / distance².
   Distances are taken relative to the least, so a row at a centre divides by no zero. #}
{% set ids = range(1, centers | length + 1) %}
{% set carried = columns | list | join(", ") %}
SELECT
{% for alias, name in columns.items() %}
    {{ alias }} AS {{ name | quote }},
{% endfor %}
{% for id in ids %}
    pull{{ id }} / total AS {{ memberships[loop.index0] }}{{ "," if not loop.last }}
{% endfor %}
FROM (
    SELECT {{ carried }}, {{ numbered("pull", ids | length) | join(", ") }}, {{ summed("{}", numbered("pull", ids | length)) }} AS total
    FROM (
        SELECT
            {{ carried }}
{%- for id in ids %},
            CASE WHEN d{{ id }} <= best THEN 1 WHEN best < {{ 1e-100 | literal }} * d{{ id }} THEN 0 ELSE (best / d{{ id }}) * (best / d{{ id }}) END AS pull{{ id }}
{%- endfor %}

        FROM (
            SELECT {{ carried }}, {{ numbered("d", ids | length) | join(", ") }},
                CASE WHEN assigned IS NOT NULL THEN {{ sql.least(numbered("d", ids | length)) }} END AS best
            FROM (
                SELECT
                    {{ carried }}, assigned
{%- for center in centers %},
                    {{ sql.distance(xs, center | map("literal") | list, power) }} AS d{{ loop.index }}
{%- endfor %}

                FROM {{ points | nest(16) }} AS points{{ dialect.fence }}
            ) AS measured{{ dialect.fence }}
        ) AS compared{{ dialect.fence }}
    ) AS pulled{{ dialect.fence }}
) AS summed

-- name: sizes
{# Each cluster's rows, their weight and their squared error. Skipped rows are the cluster NULL. #}
SELECT
    cluster_id,
    {{ sql.count() }} AS row_count,
    {{ "SUM(" ~ weight ~ ")" if weight else sql.count() }} AS weight,
    SUM({{ weight ~ " * " if weight }}distance * distance) AS sse
FROM {{ scored }} AS scored
GROUP BY cluster_id

-- name: unseen
{# For each feature, the rows whose value is none of its levels. #}
SELECT
{% for feature in features %}
{% set column = feature.column | quote %}
    SUM(CASE WHEN {{ feature.level_tests(dialect, column) | join(" OR ") }} THEN NULL WHEN {{ column }} IS NOT NULL THEN 1 END) AS unseen{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }} AS source

-- name: nearest_keys
{# The key of the row nearest to each centre. #}
SELECT cluster_id, {{ keys | join(", ") }}
FROM (
    SELECT
        cluster_id, {{ keys | join(", ") }},
        ROW_NUMBER() OVER (PARTITION BY cluster_id ORDER BY distance, {{ keys | join(", ") }}) AS place
    FROM ({{ scored }}) AS scored
) AS ranked
WHERE place = 1 AND COALESCE(cluster_id, place - 1) > 0
