{# LEAST came with SQL Server 2022. This is a subquery, so it cannot be inside an aggregate. #}
{% macro least(values) %}
{{ values[0] if values | length == 1 else "(SELECT MIN(v) FROM (VALUES (" ~ values | join("), (") ~ ")) AS candidates (v))" }}
{%- endmacro %}

{% macro ln(value) %}LOG({{ value }}){% endmacro %}

{% macro count() %}COUNT_BIG(*){% endmacro %}

{% macro first_rows(count) %}OFFSET 0 ROWS FETCH NEXT {{ count }} ROWS ONLY{% endmacro %}

{# A FLOAT is never NaN or Infinity. #}
{% macro is_finite(value) %}{{ value }} IS NOT NULL{% endmacro %}

{# Trailing spaces count in no collation, so they go rather than come and go with the row order. #}
{% macro as_text(value) %}(RTRIM(CAST({{ value }} AS NVARCHAR(4000))) COLLATE Latin1_General_100_BIN2){% endmacro %}

{% macro days_between(earlier, later) %}DATEDIFF(DAY, {{ earlier }}, {{ later }}){% endmacro %}

{# SQUARE names each operand once, which halves the count that error 8632 limits. #}
{% macro squared_distance(xs, cs) %}
{% for x in xs %}{{ " + " if not loop.first }}SQUARE({{ x }} - {{ cs[loop.index0] }}){% endfor %}
{%- endmacro %}

{# CHECKSUM mixes too little for sampling and HASHBYTES is dear, so the values' bits are first
   reduced to one number, a polynomial modulo a prime. #}
{% macro hash(values) %}
{% set prime = 2147483629 %}
(CAST(CAST(SUBSTRING(HASHBYTES('SHA2_256', CAST(
{%- for value in values %}{{ " + " if not loop.first -}}
CAST(CAST({{ dialect.as_float(value) }} AS BINARY(8)) AS BIGINT) % {{ prime }} * {{ 1583458089 ** loop.index % prime }} % {{ prime }}
{%- endfor %} AS BINARY(8))), 1, 4) AS INT) & 2147483647 AS BIGINT))
{%- endmacro %}
