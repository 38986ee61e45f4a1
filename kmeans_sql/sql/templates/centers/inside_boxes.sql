{# The weight of the points by the least reach of a box that has one of their values inside it,
   in the buckets of margins.sql. Values at the centre itself are equal, so they do not count. #}
SELECT bucket, SUM(w) AS weight
FROM (
    SELECT w, FLOOR(4 * {{ sql.ln(sql.least(numbered("offset", xs | length))) }}) AS bucket
    FROM (
        SELECT
            w
{%- for x in xs %}
{% set center = sql.pick("cluster", centers | map(attribute=loop.index0) | map("literal") | list) %},
            COALESCE(NULLIF(ABS({{ x }} - {{ center }}), 0), {{ 1e200 | literal }}) AS offset{{ loop.index }}
{%- endfor %}

        FROM (
            {{ assigned | nest(12) }}{{ dialect.fence }}
        ) AS assigned
    ) AS offsets
) AS buckets
GROUP BY bucket
