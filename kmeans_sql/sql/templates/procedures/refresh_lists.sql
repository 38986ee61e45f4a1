{# What both dialects' refresh declares and checks. #}
{% set counts = ["earlier_rows", "rows", "skipped"] + (["repeated_before", "repeated_after", "moved", "new", "gone"] if moves else []) %}

{# Each table that is written: its name, its qualified name and its number of columns. #}
{% macro owned() %}
{% set rows = [] %}
{% for output in outputs.values() %}{{ rows.append([output.name, output.sql, output.columns | length] | map("literal") | list) or "" }}{% endfor %}
{{ sql.inline_table(rows, "outputs", ["name", "relation", "width"]) }}
{%- endmacro %}

{# Each source column of the clusters table, and its name there. #}
{% macro copied() %}
{% set rows = [] %}
{% for pair in published.items() %}{{ rows.append(pair | map("literal") | list) or "" }}{% endfor %}
{{ sql.inline_table(rows, "copied", ["name", "published_name"]) }}
{%- endmacro %}
