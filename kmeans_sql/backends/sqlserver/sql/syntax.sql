-- name: own_syntax
{# LEAST came with SQL Server 2022. This is a subquery, so it cannot be inside an aggregate. #}
{% macro least(values) %}
{{ values[0] if values | length == 1 else "(SELECT MIN(v) FROM (VALUES (" ~ values | join("), (") ~ ")) AS candidates (v))" }}
{%- endmacro %}

{# `CASE x WHEN` would repeat the subquery in every branch. Comparing pairs is the fastest way,
   but its text grows with the square of their number. #}
{% macro first_least(scores, ids, least="") %}
{% if scores | length <= 24 %}
CASE
{%- for score in scores %} WHEN {% for other in scores[loop.index:] %}{{ " AND " if not loop.first }}{{ score }} <= {{ other }}{% else %}{{ score }} IS NOT NULL{% endfor %} THEN {{ ids[loop.index0] }}
{%- endfor %} END
{%- else %}
(SELECT TOP 1 id FROM (VALUES {% for score in scores %}{{ ", " if not loop.first }}({{ ids[loop.index0] }}, {{ score }}){% endfor %}) AS candidates (id, v) WHERE v IS NOT NULL ORDER BY v, id)
{%- endif %}
{% endmacro %}

{# A column made from text literals would be only as wide as the longest, too narrow for `label`. #}
{% macro pick(position, values) %}
{% set picked %}CASE {{ position }}{% for value in values %} WHEN {{ loop.index }} THEN {{ value }}{% endfor %} END{% endset %}
{{ "CAST(" ~ picked ~ " AS NVARCHAR(4000))" if "N'" in values[0] | string else picked }}
{%- endmacro %}

{% macro ln(value) %}LOG({{ value }}){% endmacro %}

{% macro count() %}COUNT_BIG(*){% endmacro %}

{% macro first_rows(count) %}OFFSET 0 ROWS FETCH NEXT {{ count }} ROWS ONLY{% endmacro %}

{# A FLOAT is never NaN or Infinity. #}
{% macro is_finite(value) %}{{ value }} IS NOT NULL{% endmacro %}

{# Without a style, a float keeps 6 digits, money 2 decimals and a datetime its minutes. A whole
   float is written as an integer. No collation counts trailing spaces, so they are cut. #}
{% macro as_text(value, type="") %}
(RTRIM(
{%- if type in ("float", "real") -%}
CASE WHEN {{ value }} = FLOOR({{ value }}) AND ABS({{ value }}) < 1e15 THEN CAST(CAST({{ value }} AS BIGINT) AS NVARCHAR(40)) WHEN CAST(CAST({{ value }} AS NVARCHAR(40)) AS {{ type }}) = {{ value }} THEN CAST({{ value }} AS NVARCHAR(40)) ELSE LTRIM(CONVERT(VARCHAR(40), {{ value }}, 3)) END
{%- elif "money" in type -%}
CAST(CAST({{ value }} AS DECIMAL(19, 4)) AS NVARCHAR(40))
{%- elif type in ("datetime", "smalldatetime") -%}
CONVERT(NVARCHAR(40), {{ value }}, 121)
{%- else -%}
CAST({{ value }} AS NVARCHAR(4000))
{%- endif %}) COLLATE Latin1_General_100_BIN2)
{%- endmacro %}

{# Here it is the text that no setting changes, and reading it back that one does. #}
{% macro is_moment(value, type, text) %}{{ as_text(value, type) }} = {{ text | literal }}{% endmacro %}

{% macro figure(value) %}CAST({{ value }} AS NVARCHAR(40)){% endmacro %}

{# Comparing ignores trailing spaces, and many types cannot be compared at all. #}
{% macro differs(a, b, kind) %}
{% set form = {"text": "CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 + N'.'", "other": "CAST({} AS VARBINARY(MAX))"}.get(kind, "{}") %}
CASE WHEN {{ form.format(a) }} = {{ form.format(b) }} OR {{ a }} IS NULL AND {{ b }} IS NULL THEN 0 ELSE 1 END = 1
{%- endmacro %}

{# With row locks, a reader in the middle of its scan would see old rows and new ones. #}
{% macro whole_table() %} WITH (TABLOCKX){% endmacro %}

{% macro days_before(day, days) %}DATEADD(DAY, -{{ days }}, {{ day }}){% endmacro %}

{% macro days_between(earlier, later) %}DATEDIFF(DAY, {{ earlier }}, {{ later }}){% endmacro %}

{% macro as_days(value, type) %}
{% set clock = "CAST(" ~ (sql.in_zone("UTC", value) if dialect.is_zoned(type) else value) ~ " AS DATETIME2)" %}
(DATEDIFF(DAY, CAST('1970-01-01' AS DATETIME2), {{ clock }}) + DATEDIFF(MILLISECOND, CAST(CAST({{ clock }} AS DATE) AS DATETIME2), {{ clock }}) / {{ 86400000.0 | literal }})
{%- endmacro %}

{# DATEADD takes no more than an INTEGER, so the days, seconds and milliseconds are added in turn. #}
{% macro from_days(days, kind) %}
{% set day = "DATEADD(DAY, CAST(FLOOR(" ~ days ~ (" + 0.5" if kind == "date" else "") ~ ") AS INTEGER), CAST('1970-01-01' AS DATETIME2))" %}
{% if kind == "date" %}
CAST({{ day }} AS DATE)
{%- else %}
{% set rest = "CAST(" ~ sql.milliseconds("(" ~ days ~ " - FLOOR(" ~ days ~ "))") ~ " AS INTEGER)" %}
CAST(DATEADD(MILLISECOND, {{ rest }} % 1000, DATEADD(SECOND, {{ rest }} / 1000, {{ day }})) AS {{ "DATETIMEOFFSET" if kind == "instant" else "DATETIME2" }})
{%- endif %}
{% endmacro %}

{% macro in_zone(zone, instant="SYSDATETIMEOFFSET()") %}({{ instant }} AT TIME ZONE {{ zone | literal }}){% endmacro %}

{# SQUARE names each operand once, which halves the count that error 8632 limits. #}
{% macro squared_distance(xs, cs) %}
{{ summed("SQUARE({} - {})", xs, cs) }}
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

-- name: bulk/insert_json
{# `rows` is a literal: a JSON array of rows, each an array of strings. #}
INSERT INTO {{ table }} ({{ types | map("quote") | join(", ") }})
SELECT
{% for type in types.values() %}
    CAST(v{{ loop.index }} AS {{ type }}){{ "," if not loop.last }}
{% endfor %}
FROM OPENJSON({{ rows }}) WITH (
{% for type in types.values() %}
    v{{ loop.index }} NVARCHAR({{ "MAX" if type == dialect.text_type else 50 }}) '$[{{ loop.index0 }}]'{{ "," if not loop.last }}
{% endfor %}
) AS cells

-- name: bulk/insert_values
{# At most 1,000 rows of strings. Each is cast, or a column of NULLs would be taken for integers. #}
INSERT INTO {{ table }} ({{ types | map("quote") | join(", ") }}) VALUES
{% for row in rows %}
(
{%- for type in types.values() %}CAST({{ row[loop.index0] | literal }} AS {{ type }}){{ ", " if not loop.last }}{% endfor -%}
){{ "," if not loop.last }}
{% endfor %}
