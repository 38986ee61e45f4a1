-- name: own_syntax
{% macro wide_hash(values) %}
({% for value in values %}{{ " # " if not loop.first }}hashfloat8extended({{ value }}, {{ loop.index }}){% endfor %})
{%- endmacro %}

{% macro hash(values) %}({{ wide_hash(values) }} & 2147483647){% endmacro %}

{% macro pick(position, values) %}(ARRAY[{{ values | join(", ") }}])[{{ position }}]{% endmacro %}

{% macro as_text(value, type="") %}(CAST({{ value }} AS TEXT) COLLATE "C"){% endmacro %}

{# There is no such cast, so the caller must catch the data exception. #}
{% macro try_cast(value, type) %}CAST({{ value }} AS {{ type }}){% endmacro %}

{# The advisory lock of a name. #}
{% macro lock_key(name) %}('x' || left(md5({{ name }}), 16))::bit(64)::bigint{% endmacro %}

{# Follows SELECT or PERFORM. A shorter limit of the session's own is kept. #}
{% macro limit_lock_waits(seconds) %}
set_config('lock_timeout', '{{ seconds }}s', true) WHERE current_setting('lock_timeout')::interval NOT BETWEEN '1 ms' AND '{{ seconds }} s'
{%- endmacro %}

{% macro figure(value) %}to_char({{ value }}, '9.99999EEEE')::float8::text{% endmacro %}

-- name: repeated_serials
{# `repeated` for one column of integers, each a bit in a word of 64. That is slow for scattered
   values, so it gives NULL at once unless the first rows share their words. #}
SELECT CASE WHEN (
    SELECT COUNT(DISTINCT {{ name }} >> 6) * 16 <= COUNT(*)
    FROM (SELECT {{ name }} FROM {{ relation }} AS source LIMIT 2000) AS first_rows
) THEN (
    SELECT SUM(members - COALESCE(LENGTH(REPLACE(bits::bit(64)::text, '0', '')), 0))
    FROM (
        SELECT COUNT(*) AS members, BIT_OR(flag) AS bits
        FROM (
            SELECT {{ name }} >> 6 AS word, 1::bigint << ({{ name }} & 63)::integer AS flag
            FROM {{ relation }} AS source{{ dialect.fence }}
        ) AS flags
        GROUP BY word
    ) AS words
) END AS repeated
