{# What both dialects' refresh declares and checks. #}
{% set counts = ["earlier_rows", "rows", "skipped", "changed", "moved_centers", "moved", "new", "gone"] + (["repeated_before", "repeated_after"] if moves else []) %}

{# Each table that is written: its name, its qualified name, its number of columns and whether it
   is partitioned. #}
{% macro owned() %}
{% set rows = [] %}
{% for output in outputs.values() %}{{ rows.append([output.name, output.sql, output.columns | length, output.is_partitioned] | map("literal") | list) or "" }}{% endfor %}
{{ sql.inline_table(rows, "outputs", ["name", "relation", "width", "partitioned"]) }}
{%- endmacro %}

{# The type that each of some columns had when the procedure was compiled. #}
{% macro compiled(types) %}
{% set rows = [] %}
{% for pair in types.items() %}{{ rows.append(pair | map("literal") | list) or "" }}{% endfor %}
{{ sql.inline_table(rows, "compiled", ["name", "type"]) }}
{%- endmacro %}
