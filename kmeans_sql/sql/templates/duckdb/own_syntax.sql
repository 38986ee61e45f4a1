{% macro hash(values) %}CAST(hash({{ values | join(", ") }}) >> 33 AS BIGINT){% endmacro %}

{% macro pick(position, values) %}[{{ values | join(", ") }}][{{ position }}]{% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS VARCHAR) COLLATE C){% endmacro %}

{# Lists, whose distance is three times as fast as that of arrays. It refuses a NULL. #}
{% macro pack(values) %}[{% for value in values %}{{ ", " if not loop.first }}COALESCE({{ value }}, 0){% endfor %}]{% endmacro %}

{% macro packed_literal(values) %}CAST('{{ values | list }}' AS DOUBLE[]){% endmacro %}

{% macro packed_distance(a, b) %}list_distance({{ a }}, {{ b }}){% endmacro %}

{# One string is parsed many times faster than its numbers would be. A value may be a packed point. #}
{% macro centers_table(rows, columns) %}
(
    SELECT place - 1 AS fit{% for column in columns %}, v[{{ loop.index }}] AS {{ column }}{% endfor %}

    FROM unnest(CAST('{{ rows }}' AS DOUBLE{{ "[]" if rows[0][0] is sequence }}[][])) WITH ORDINALITY AS fits (v, place)
) AS centers
{%- endmacro %}
