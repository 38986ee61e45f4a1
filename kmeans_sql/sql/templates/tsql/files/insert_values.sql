{# At most 1,000 rows of strings. Each is cast, or a column of NULLs would be taken for integers. #}
INSERT INTO {{ table }} ({{ types | map("quote") | join(", ") }}) VALUES
{% for row in rows %}
(
{%- for type in types.values() %}CAST({{ row[loop.index0] | literal }} AS {{ type }}){{ ", " if not loop.last }}{% endfor -%}
){{ "," if not loop.last }}
{% endfor %}
