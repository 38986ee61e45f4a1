{% macro hash(values) %}CAST(hash({{ values | join(", ") }}) >> 33 AS BIGINT){% endmacro %}

{% macro pick(position, values) %}[{{ values | join(", ") }}][{{ position }}]{% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{% macro as_text(value) %}(CAST({{ value }} AS VARCHAR) COLLATE C){% endmacro %}
