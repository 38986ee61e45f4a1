{# `rows` is a literal: a JSON array of rows, each an array of strings. #}
INSERT INTO {{ table }}
SELECT
{% for type in types.values() %}
    CAST(cells[{{ loop.index0 }}] AS {{ type }}){{ "," if not loop.last }}
{% endfor %}
FROM (SELECT explode(from_json({{ rows }}, 'array<array<string>>')) AS cells) AS parsed
