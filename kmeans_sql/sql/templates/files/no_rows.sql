{# An empty table's columns. `types` maps each name to its type. #}
SELECT
{% for name, type in types.items() %}
    CAST(NULL AS {{ type }}) AS {{ name | quote }}{{ "," if not loop.last }}
{% endfor %}
WHERE 1 = 0
