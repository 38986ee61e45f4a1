{# A table's rows as an UPDATE would leave them. Plain files cannot be changed in place. #}
SELECT
{% for column in columns %}
{% set name = column.name | quote %}
    {% if column.name in values %}IF({{ condition }}, {{ values[column.name] | literal }}, {{ name }}) AS {% endif %}{{ name }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }}
