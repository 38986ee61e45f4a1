{# `rows` is a literal: a JSON array of rows, each an array of strings. #}
INSERT INTO {{ table }} ({{ types | map("quote") | join(", ") }})
SELECT
{% for type in types.values() %}
    CAST(v{{ loop.index }} AS {{ type }}){{ "," if not loop.last }}
{% endfor %}
FROM OPENJSON({{ rows }}) WITH (
{% for type in types.values() %}
    v{{ loop.index }} NVARCHAR({{ "MAX" if type == dialect.text_type else 50 }}) '$[{{ loop.index0 }}]'{{ "," if not loop.last }}
{% endfor %}
) AS cells
