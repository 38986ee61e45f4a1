{# Marks the model as in use, and gives it a table of moves if it needs one and has none. #}
{% import "procedures/refresh_parts.sql" as p with context %}
UPDATE {{ book("models") }} SET in_use = 1 WHERE model = {{ model | literal }};
{% if moves %}
{% set table = outputs.moves %}
{% call p.when(p.is_missing(table.sql)) %}
{{ p.create(table.sql, moves.none) }}
DELETE FROM {{ book("tables") }} WHERE table_schema = '' AND table_name = {{ table.name | literal }};
INSERT INTO {{ book("tables") }} (table_schema, table_name, model, table_role, column_names)
VALUES ('', {{ table.name | literal }}, {{ model | literal }}, 'moves', {{ moves.column_names | literal }});
{% endcall %}
{% endif %}
