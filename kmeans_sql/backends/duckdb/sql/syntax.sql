-- name: own_syntax
{% macro wide_hash(values) %}CAST(hash({{ values | join(", ") }}) >> 1 AS BIGINT){% endmacro %}

{% macro hash(values) %}CAST(hash({{ values | join(", ") }}) >> 33 AS BIGINT){% endmacro %}

{% macro pick(position, values) %}[{{ values | join(", ") }}][{{ position }}]{% endmacro %}

{% macro is_finite(value) %}isfinite({{ value }}){% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS VARCHAR) COLLATE C){% endmacro %}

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

-- name: packed_moves
{# `moves` for one key of integers that lie close together. Each cluster's keys are packed into
   words of 64 bits, so the grouping is small, and only the words that differ are unpacked. #}
SELECT
    CAST(word * 64 + place AS {{ type }}) AS key1,
    MAX(cluster_id) FILTER (earlier >> place & 1 = 1) AS from_cluster_id,
    MAX(cluster_id) FILTER (later >> place & 1 = 1) AS to_cluster_id
FROM (
    SELECT word, cluster_id, bit_or(earlier) AS earlier, bit_or(later) AS later
    FROM (
{% for relation in [before, after] %}
{% set bit = "1::UBIGINT << CAST(" ~ keys[0] ~ " & 63 AS UBIGINT)" %}
        SELECT
            {{ keys[0] }} >> 6 AS word, cluster_id,
            {{ bit if loop.first else "0::UBIGINT" }} AS earlier,
            {{ "0::UBIGINT" if loop.first else bit }} AS later
        FROM {{ relation }}
{% if loop.first %}
        UNION ALL
{% endif %}
{% endfor %}
    ) AS sides
    GROUP BY word, cluster_id
    HAVING bit_or(earlier) <> bit_or(later) AND count(cluster_id) > 0
) AS words
CROSS JOIN (SELECT CAST(range AS UTINYINT) AS place FROM range(64)) AS places
WHERE xor(earlier, later) >> place & 1 = 1
GROUP BY word, place
