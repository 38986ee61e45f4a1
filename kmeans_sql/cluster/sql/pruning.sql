-- name: compress
{# Points with no rival within the bound collapse into one row for each cluster.
   The others stay as they are, equal ones together.

   Grouping by many columns takes longer than scoring. So where there is a 64-bit hash, points
   are equal if that and their first coordinate are. #}
{% set times = "w * " if weighted else "" %}
{% set weight = "SUM(w)" if weighted else dialect.as_float(sql.count()) %}
{% set hashed = sql.wide_hash is defined and xs | length > 2 %}
{% set own = xs[:1] if hashed else xs %}
SELECT
    {{ weight }} AS w
{%- if homes is defined %},
    CASE WHEN own_x1 IS NULL THEN place END AS home
{%- endif %}
{%- for x in xs %},
{% set mean = "SUM(" ~ times ~ x ~ ") / " ~ weight %}
    {{ "COALESCE(own_" ~ x ~ ", " ~ mean ~ ")" if x in own else mean }} AS {{ x }}
{%- endfor %}

FROM (
    SELECT
        {{ "w, " if weighted }}{{ xs | join(", ") }},
        {{ "CASE WHEN rival <> cluster THEN " ~ sql.wide_hash(xs[1:]) ~ " ELSE cluster END" if hashed else "cluster" }} AS place
{%- for x in own %},
        CASE WHEN rival <> cluster THEN {{ x }} END AS own_{{ x }}
{%- endfor %}

    FROM (
        {{ assigned | nest(8) }}{{ dialect.fence }}
    ) AS assigned
) AS sorted
GROUP BY place{% for x in own %}, own_{{ x }}{% endfor %}

-- name: gap_histogram
{# How much weight lies at each gap, the distance to the second centre less that to the first.
   A bucket holds the gaps whose logarithm rounds down to bucket / 4.
   With `speeds`, a gap is relative to the mean speed of its two centres. #}
{% set scores = kernel.scores %}
{% set others = [] %}
{% for score in scores %}
{{- others.append("CASE WHEN " ~ score ~ " > best THEN " ~ ("2 * (" ~ score ~ " - best) / (own + " ~ speeds[loop.index0] | literal ~ ")" if speeds else score ~ " - best") ~ " ELSE " ~ 1e200 | literal ~ " END") or "" -}}
{% endfor %}
SELECT bucket, SUM(w) AS weight
FROM (
    SELECT w, FLOOR(4 * {{ sql.ln(sql.least(others)) }}) AS bucket
    FROM (
        SELECT w, {{ scores | join(", ") }}, {{ sql.least(scores) }} AS best
{%- if speeds %},
            {{ sql.first_least(scores, speeds | map("literal") | list) }} AS own
{%- endif %}

        FROM (
            {{ kernel.scored(points, "w") | nest(12) }}
        ) AS scored{{ dialect.fence }}
    ) AS ranked
) AS buckets
GROUP BY bucket
ORDER BY bucket
