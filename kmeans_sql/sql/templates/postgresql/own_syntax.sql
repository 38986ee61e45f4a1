{% macro wide_hash(values) %}
({% for value in values %}{{ " # " if not loop.first }}hashfloat8extended({{ value }}, {{ loop.index }}){% endfor %})
{%- endmacro %}

{% macro hash(values) %}({{ wide_hash(values) }} & 2147483647){% endmacro %}

{% macro pick(position, values) %}(ARRAY[{{ values | join(", ") }}])[{{ position }}]{% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS TEXT) COLLATE "C"){% endmacro %}
