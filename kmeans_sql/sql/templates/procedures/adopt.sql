{# Marks the model as in use, and gives it a table of moves if it needs one and has none. #}
{% import "procedures/refresh_parts.sql" as p with context %}
UPDATE {{ book("models") }} SET in_use = 1 WHERE model = {{ model | literal }};
{% if upgrade %}
UPDATE {{ book("models") }} SET revision = {{ revision | literal }}, layout = {{ upgrade.layout | literal }}
WHERE model = {{ model | literal }} AND revision = {{ upgrade.revision | literal }};
{% endif %}
{% if moves %}
{% set table = outputs.moves %}
{% call p.when(p.is_missing(table.sql)) %}
{{ p.create(table.sql, moves.none) }}
{{ p.grant_like(table, outputs.clusters) }}DELETE FROM {{ book("tables") }} WHERE table_schema = '' AND table_name = {{ table.name | literal }};
INSERT INTO {{ book("tables") }} (table_schema, table_name, model, table_role, column_names)
VALUES ('', {{ table.name | literal }}, {{ model | literal }}, 'moves', {{ moves.column_names | literal }});
{% endcall %}
{% endif %}
