{# How much weight lies at each margin, the distance to the second centre less that to the first.
   A bucket holds the margins whose logarithm rounds down to bucket / 4.
   With `paces`, a margin is relative to the mean pace of its two centres. #}
{% set columns, gaps = "w", false %}
{% set scores = numbered("s", centers.coordinates | length) %}
{% set others = [] %}
{% for score in scores %}
{{- others.append("CASE WHEN " ~ score ~ " > best THEN " ~ ("2 * (" ~ score ~ " - best) / (own + " ~ paces[loop.index0] | literal ~ ")" if paces else score ~ " - best") ~ " ELSE " ~ 1e200 | literal ~ " END") or "" -}}
{% endfor %}
SELECT bucket, SUM(w) AS weight
FROM (
    SELECT w, FLOOR(4 * {{ sql.ln(sql.least(others)) }}) AS bucket
    FROM (
        SELECT w, {{ scores | join(", ") }}, {{ sql.least(scores) }} AS best
{%- if paces %},
            {{ sql.first_least(scores, paces | map("literal") | list) }} AS own
{%- endif %}

        FROM (
            {% filter nest(12) %}{% include "scores.sql" %}{% endfilter +%}
        ) AS scored{{ dialect.fence }}
    ) AS ranked
) AS buckets
GROUP BY bucket
ORDER BY bucket
