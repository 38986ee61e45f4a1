{% macro hash(values) %}CAST(hash({{ values | join(", ") }}) >> 33 AS BIGINT){% endmacro %}

{% macro pick(position, values) %}[{{ values | join(", ") }}][{{ position }}]{% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS VARCHAR) COLLATE C){% endmacro %}

{% macro pack(values) %}array_value({{ values | join(", ") }}){% endmacro %}

{% macro packed_literal(values) %}CAST('{{ values | list }}' AS DOUBLE[{{ values | length }}]){% endmacro %}

{% macro packed_distance(a, b) %}array_distance({{ a }}, {{ b }}){% endmacro %}

{# One string is parsed many times faster than its numbers would be. A value may be a packed point. #}
{% macro centers_table(rows, columns) %}
(
    SELECT place - 1 AS fit{% for column in columns %}, v[{{ loop.index }}] AS {{ column }}{% endfor %}

    FROM unnest(CAST('{{ rows }}' AS DOUBLE{{ "[" ~ rows[0][0] | length ~ "]" if rows[0][0] is sequence }}[][])) WITH ORDINALITY AS fits (v, place)
) AS centers
{%- endmacro %}
