{# Literal rows as a query. `types` maps each column's name to its type. #}
{% set literals = [] %}
{% for row in rows %}{{ literals.append(row | map("literal") | list) or "" }}{% endfor %}
SELECT
{% for name, type in types.items() %}
    CAST(v{{ loop.index }} AS {{ type }}) AS {{ name | quote }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ sql.inline_table(literals, "literals", numbered("v", types | length)) }}
