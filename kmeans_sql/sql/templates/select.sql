{# Named expressions over one relation. #}
SELECT
{% for name, expression in columns.items() %}
    {{ expression }}{{ " AS " ~ name if name != expression }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation | nest }} AS source
{%- if where %}

WHERE {{ where | join("\n    AND ") }}
{%- endif %}{{ dialect.fence if fenced }}
