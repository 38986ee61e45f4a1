{% macro wide_hash(values) %}xxhash64({{ values | join(", ") }}){% endmacro %}

{% macro hash(values) %}({{ wide_hash(values) }} & 2147483647){% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS STRING) COLLATE UTF8_BINARY){% endmacro %}

{% macro primary_key(columns) %}{% endmacro %}

{% macro days_between(earlier, later) %}DATEDIFF({{ later }}, {{ earlier }}){% endmacro %}

{# Spark takes element_at of literals for never NULL, even where the position is. #}
{% macro pick(position, values) %}try_element_at(array({{ values | join(", ") }}), CAST({{ position }} AS INT)){% endmacro %}
