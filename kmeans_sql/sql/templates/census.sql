{# Counts, then five figures for each axis. With `whole`, a value may be NULL and does not count. #}
{% set times = "w * " if weight else "" %}
{% set total = "SUM(w)" if weight else sql.count() %}
SELECT
    (SELECT {{ sql.count() }} FROM {{ relation }} AS source) AS all_rows,
    {{ "COUNT(whole)" if whole else sql.count() }} AS whole_rows,
    {{ "COUNT(NULLIF(w, 0))" if weight else sql.count() }} AS point_rows,
    {{ "MIN(w)" if weight else "1" }} AS lightest,
    {{ total }} AS total
{%- for origin in origins %}
{% set v = "v" ~ loop.index %}
{% set counted = "CASE WHEN w > 0 THEN " ~ v ~ " END" if weight else v %}
{% set offset = "(" ~ v ~ " - " ~ origin | literal ~ ")" %}
{% set v = offset if builtin and origin | abs > 1e-99 else v %},
    {{ "SUM(CASE WHEN " ~ v ~ " IS NOT NULL THEN " ~ ("w" if weight else 1.0 | literal) ~ " END)" if whole else total }} AS weight{{ loop.index }},
    MIN({{ counted }}) AS low{{ loop.index }},
    MAX({{ counted }}) AS high{{ loop.index }},
{% if builtin %}
    AVG({{ v }}) AS mean{{ loop.index }},
    VAR_POP({{ v }}) AS variance{{ loop.index }}
{%- else %}
    SUM({{ times }}{{ offset }}) AS sum{{ loop.index }},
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
