{% macro wide_hash(values) %}CAST(hash({{ values | join(", ") }}) >> 1 AS BIGINT){% endmacro %}

{% macro hash(values) %}CAST(hash({{ values | join(", ") }}) >> 33 AS BIGINT){% endmacro %}

{% macro pick(position, values) %}[{{ values | join(", ") }}][{{ position }}]{% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS VARCHAR) COLLATE C){% endmacro %}

{# Points as lists, which score three times as fast as arrays. A list to score may hold no NULL,
   so where there may be `gaps`, they are filled and `unless_gaps` takes the result back. #}
{% macro packed_points(points, xs, gaps) %}
(SELECT *, [1{% for x in xs %}, {{ "COALESCE(" ~ x ~ ", 0)" if gaps else x }}{% endfor %}] AS packed FROM {{ points }} AS points) AS points
{%- endmacro %}

{% macro unless_gaps(value, xs) %}CASE WHEN {{ xs | join(" + ") }} IS NOT NULL THEN {{ value }} END{% endmacro %}

{% macro packed_score(center, dot) %}{{ "list_inner_product" if dot else "list_distance" }}(packed, {{ center }}){% endmacro %}

{# Lists of floats, to any depth. One string is parsed many times faster than its numbers. #}
{% macro packed_literal(values) %}
{% set text = values | string %}
CAST('{{ text }}' AS DOUBLE{{ "[]" * (text | length - text.lstrip("[") | length) }})
{%- endmacro %}

{% macro stacks_table(stacks) %}
(SELECT place - 1 AS fit, stack FROM unnest({{ packed_literal(stacks) }}) WITH ORDINALITY AS fits (stack, place)) AS centers
{%- endmacro %}

{% macro centers_table(rows, columns) %}
(SELECT fit{% for column in columns %}, stack[{{ loop.index }}] AS {{ column }}{% endfor %} FROM {{ stacks_table(rows) }}) AS centers
{%- endmacro %}
