-- name: select
{# Named expressions over one relation. #}
SELECT
{% for name, expression in columns.items() %}
    {{ expression }}{{ " AS " ~ name if name != expression }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation | nest }} AS source
{%- if where %}

WHERE {{ where | join("\n    AND ") }}
{%- endif %}{{ dialect.fence if fenced }}

-- name: typed_rows
{# Literal rows as a query. `types` maps each column's name to its type. #}
{% set literals = [] %}
{% for row in rows %}{{ literals.append(row | map("literal") | list) or "" }}{% endfor %}
SELECT
{% for name, type in types.items() %}
    CAST(v{{ loop.index }} AS {{ type }}) AS {{ name | quote }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ sql.inline_table(literals, "literals", numbered("v", types | length)) }}

-- name: repeated
{# The number of rows that repeat a value of the columns or hold a NULL. #}
{% if names | length == 1 %}
SELECT {{ sql.count() }} - COUNT(DISTINCT {{ names[0] }}) AS repeated
FROM {{ relation }} AS source
{% else %}
SELECT (SELECT {{ sql.count() }} FROM {{ relation }} AS source) - {{ sql.count() }} AS repeated
FROM (
    SELECT DISTINCT {{ names | join(", ") }}
    FROM {{ relation }} AS source
    WHERE {{ names | join(" IS NOT NULL AND ") }} IS NOT NULL
) AS different
{% endif %}

-- name: bulk/no_rows
{# An empty table's columns. `types` maps each name to its type. #}
SELECT
{% for name, type in types.items() %}
    CAST(NULL AS {{ type }}) AS {{ name | quote }}{{ "," if not loop.last }}
{% endfor %}
WHERE 1 = 0
