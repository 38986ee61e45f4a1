-- name: own_syntax
{% macro wide_hash(values) %}xxhash64({{ values | join(", ") }}){% endmacro %}

{% macro hash(values) %}({{ wide_hash(values) }} & 2147483647){% endmacro %}

{# With its offset, the text of an instant means the same in every session. #}
{% macro as_text(value, type="") %}
{% set text = "CAST(" ~ value ~ " AS STRING)" %}
({{ "CONCAT(" ~ text ~ ", date_format(" ~ value ~ ", 'xxx'))" if type == "timestamp" else text }} COLLATE UTF8_BINARY)
{%- endmacro %}

{% macro primary_key(columns) %}{% endmacro %}

{% macro days_between(earlier, later) %}DATEDIFF({{ later }}, {{ earlier }}){% endmacro %}

{% macro as_days(value, type) %}
{% if type == "date" %}
CAST(unix_date({{ value }}) AS DOUBLE)
{%- elif type == "timestamp" %}
(unix_micros({{ value }}) / {{ 86400e6 | literal }})
{%- else %}
{% set length = value ~ " - TIMESTAMP_NTZ '1970-01-01 00:00:00'" if type == "timestamp_ntz" else value %}
(CAST(CAST({{ length }} AS INTERVAL DAY TO SECOND) AS DECIMAL(20, 6)) / {{ 86400.0 | literal }})
{%- endif %}
{% endmacro %}

{% macro from_days(days, kind) %}
{% set length = "make_dt_interval(0, 0, 0, " ~ sql.milliseconds(days) ~ " * 0.001)" %}
{% if kind == "date" %}
date_from_unix_date(CAST(FLOOR({{ days }} + {{ 0.5 | literal }}) AS INT))
{%- elif kind == "interval" %}
{{ length }}
{%- elif kind == "instant" %}
timestamp_millis({{ sql.milliseconds(days) }})
{%- else %}
(TIMESTAMP_NTZ '1970-01-01 00:00:00' + {{ length }})
{%- endif %}
{% endmacro %}

{% macro in_zone(zone, instant="CURRENT_TIMESTAMP") %}
(TIMESTAMP_NTZ '1970-01-01 00:00:00' + make_dt_interval(0, 0, 0, unix_seconds(from_utc_timestamp({{ instant }}, {{ zone | literal }}))))
{%- endmacro %}

{# Spark takes element_at of literals for never NULL, even where the position is. #}
{% macro pick(position, values) %}try_element_at(array({{ values | join(", ") }}), CAST({{ position }} AS INT)){% endmacro %}

-- name: bulk/insert_json
{# `rows` is a literal: a JSON array of rows, each an array of strings. #}
INSERT INTO {{ table }}
SELECT
{% for type in types.values() %}
    CAST(cells[{{ loop.index0 }}] AS {{ type }}){{ "," if not loop.last }}
{% endfor %}
FROM (SELECT explode(from_json({{ rows }}, 'array<array<string>>')) AS cells) AS parsed

-- name: unique_integers
{# Whether an integer column has no NULL and no value twice. Each value is one bit of a word,
   so keys that are close together are shuffled 64 at a time. #}
SELECT COALESCE(SUM(bit_count(seen)) = SUM(row_count), TRUE) AS is_unique
FROM (
    SELECT COALESCE(bit_or(shiftleft(1L, CAST({{ name }} & 63 AS INT))), 0) AS seen, COUNT(*) AS row_count
    FROM {{ relation }} AS source
    GROUP BY shiftright(CAST({{ name }} AS BIGINT), 6)
) AS words

-- name: updated
{# A table's rows as an UPDATE would leave them. Plain files cannot be changed in place. #}
SELECT
{% for column in columns %}
{% set name = column.name | quote %}
    {% if column.name in values %}IF({{ condition }}, {{ values[column.name] | literal }}, {{ name }}) AS {% endif %}{{ name }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }}
