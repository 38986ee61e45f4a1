{# The weight of the points by the least reach of a box that has one of their values inside it,
   in the buckets of margins.sql. Values at the centre itself are equal, so they do not count. #}
{% set offsets = [] %}
{% for offset in numbered("offset", xs | length) %}
{{- offsets.append("CASE WHEN " ~ offset ~ " > 0 THEN " ~ offset ~ " ELSE " ~ 1e200 | literal ~ " END") or "" -}}
{% endfor %}
SELECT bucket, SUM(w) AS weight
FROM (
    SELECT w, FLOOR(4 * {{ sql.ln(sql.least(offsets)) }}) AS bucket
    FROM (
        SELECT
            w
{%- for x in xs %}
{% set center = sql.pick("cluster", centers | map(attribute=loop.index0) | map("literal") | list) %},
            ABS({{ x }} - {{ center }}) AS offset{{ loop.index }}
{%- endfor %}

        FROM (
            {{ assigned | nest(12) }}{{ dialect.fence }}
        ) AS assigned{{ dialect.fence }}
    ) AS measured
) AS buckets
GROUP BY bucket
