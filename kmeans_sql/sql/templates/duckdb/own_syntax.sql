{% macro hash(values) %}CAST(hash({{ values | join(", ") }}) >> 33 AS BIGINT){% endmacro %}

{% macro pick(position, values) %}[{{ values | join(", ") }}][{{ position }}]{% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS VARCHAR) COLLATE C){% endmacro %}

{% macro pack(values) %}array_value({{ values | join(", ") }}){% endmacro %}

{% macro packed_literal(values) %}CAST('{{ values | list }}' AS DOUBLE[{{ values | length }}]){% endmacro %}

{% macro packed_distance(a, b) %}array_distance({{ a }}, {{ b }}){% endmacro %}
