-- name: statistics
{# A row for each of the `dimensions`: the counts of all rows, and the spread of its `values`.
   With `whole`, a value may be NULL and does not count. Sums are taken from the `origins`, if
   there are any. `cancels` is 1 where the deviation is too small beside the mean to do without.
   Sums are divided only once they are in rows, which keeps the wide aggregate quick to plan. #}
{% set times = "w * " if weight else "" %}
{% set total = "SUM(w)" if weight else sql.count() %}
{% set builtin = dialect.cheap_variance and not weight %}
{% set moments = ["mean", "variance"] if builtin else ["sums", "squares"] %}
{% set mean = "mean" if builtin else "(sums / NULLIF(weight, 0))" %}
{% set variance = "variance" if builtin else "(squares / NULLIF(weight, 0) - " ~ mean ~ " * " ~ mean ~ ")" %}
SELECT
    dimension, all_rows, whole_rows, point_rows, lightest, total, weight, low, high,
    CASE WHEN low = high THEN low ELSE origin + {{ mean }} END AS mean,
    CASE WHEN low < high AND {{ variance }} > 0 THEN SQRT({{ variance }}) ELSE 0 END AS deviation,
    CASE WHEN low < high AND {{ variance }} < {{ 1e-4 | literal }} * {{ mean }} * {{ mean }} THEN 1 ELSE 0 END AS cancels
FROM (
    SELECT
        place + {{ dimensions[0] - 1 }} AS dimension, all_rows, whole_rows, point_rows, lightest, total,
{% for figure in ["weight", "low", "high"] + moments %}
        {{ sql.pick("place", numbered(figure, values | length)) }} AS {{ figure }},
{% endfor %}
        {{ sql.pick("place", origins) if origins else tiny | literal }} AS origin
    FROM (
        SELECT
            (SELECT {{ sql.count() }} FROM {{ relation }} AS source) AS all_rows,
            {{ "COUNT(whole)" if whole else sql.count() }} AS whole_rows,
            {{ "COUNT(NULLIF(w, 0))" if weight else sql.count() }} AS point_rows,
            {{ "MIN(w)" if weight else "1" }} AS lightest,
            {{ total }} AS total
{%- for _ in values %}
{% set v = "v" ~ loop.index %}
{% set counted = "CASE WHEN w > 0 THEN " ~ v ~ " END" if weight else v %}
{% set offset = "(" ~ v ~ " - " ~ (origins[loop.index0] if origins else tiny | literal) ~ ")" %},
            {{ "SUM(CASE WHEN " ~ v ~ " IS NOT NULL THEN " ~ ("w" if weight else 1.0 | literal) ~ " END)" if whole else total }} AS weight{{ loop.index }},
            MIN({{ counted }}) AS low{{ loop.index }},
            MAX({{ counted }}) AS high{{ loop.index }},
{% if builtin %}
            AVG({{ offset if origins else v }}) AS mean{{ loop.index }},
            VAR_POP({{ offset if origins else v }}) AS variance{{ loop.index }}
{%- else %}
            SUM({{ times }}{{ offset }}) AS sums{{ loop.index }},
            SUM({{ times }}{{ offset }} * {{ offset }}) AS squares{{ loop.index }}
{%- endif %}
{%- endfor %}

        FROM (
            SELECT
{% if weight %}
                {{ weight }} AS w,
{% endif %}
{% if whole %}
                CASE WHEN {{ whole | join(" AND ") }} THEN 1 END AS whole,
{% endif %}
{% for value in values %}
                {{ value }} AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
            FROM {{ relation }} AS source
{%- if usable %}

            WHERE {{ usable | join(" AND ") }}
{%- endif %}{{ dialect.fence }}
        ) AS usable
    ) AS figures
    CROSS JOIN {{ sql.series(values | length, "places", "place") }}
) AS spreads

-- name: categories
SELECT DISTINCT {{ sql.as_text(column, type) }} AS category
FROM {{ relation }} AS source
WHERE {{ column }} IS NOT NULL
ORDER BY category
{{ sql.first_rows(count) }}

-- name: first_fault
{# The place of the first of the `conditions` that some row meets, or NULL. #}
SELECT MIN(CASE{% for condition in conditions %} WHEN {{ condition }} THEN {{ loop.index }}{% endfor %} END) AS fault
FROM {{ relation }} AS source

-- name: gaps
{# For each feature, the rows in which it has no usable value. #}
SELECT
{% for feature in features %}
    SUM(CASE WHEN {{ feature.present(dialect, feature.column | quote) }} THEN 0 ELSE 1 END) AS gaps{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }} AS source
