-- name: syntax
{# Expressions that engines spell differently. A backend's `own_syntax` replaces any of them,
   and defines hash(values): a BIGINT from 0 to 2^31 - 1 that depends on the values alone.
   It may define wide_hash(values), which is the same over all of a BIGINT's bits. #}

{% macro least(values) %}
{{ values[0] if values | length == 1 else "LEAST(" ~ values | join(", ") ~ ")" }}
{%- endmacro %}

{# The id of the first score that is the least. Some planners copy that into every branch, so
   give its name if it has one. #}
{% macro first_least(scores, ids, least="") %}
CASE {{ least or sql.least(scores) }}{% for id in ids %} WHEN {{ scores[loop.index0] }} THEN {{ id }}{% endfor %} END
{%- endmacro %}

{% macro ln(value) %}LN({{ value }}){% endmacro %}

{% macro count() %}COUNT(*){% endmacro %}

{# Follows ORDER BY. #}
{% macro first_rows(count) %}LIMIT {{ count }}{% endmacro %}

{# The value at a position that counts from 1; NULL for NULL. #}
{% macro pick(position, values) %}
CASE {{ position }}{% for value in values %} WHEN {{ loop.index }} THEN {{ value }}{% endfor %} END
{%- endmacro %}

{# False or NULL for NULL, NaN and Infinity. #}
{% macro is_finite(value) %}ABS({{ value }}) <= {{ 1.7976931348623157e308 | literal }}{% endmacro %}

{# A category as text that compares by its exact characters. #}
{% macro as_text(value, type="") %}CAST({{ value }} AS {{ dialect.text_type }}){% endmacro %}

{# Whether a date or time is the one that `as_text` once wrote, in whatever time zone or style. #}
{% macro is_moment(value, type, text) %}{{ value }} = CAST({{ text | literal }} AS {{ type }}){% endmacro %}

{# Whether a value would change, or could not be stored, in a column of another type. #}
{% macro misfit(value, type, other) %}
{% set stored = sql.try_cast(value, other) %}
CASE WHEN {{ value }} IS NULL OR {{ stored }} = {{ value }} AND {{ sql.try_cast(stored, type) }} = {{ value }} THEN 0 ELSE 1 END = 1
{%- endmacro %}

{# A float as text for a message, to six digits. #}
{% macro figure(value) %}printf('%.6g', {{ value }}){% endmacro %}

{% macro try_cast(value, type) %}TRY_CAST({{ value }} AS {{ type }}){% endmacro %}

{% macro inline_table(rows, name, columns) %}
(VALUES
{% for row in rows %}
    ({{ row | join(", ") }}){{ "," if not loop.last }}
{% endfor %}
) AS {{ name }} ({{ columns | join(", ") }})
{%- endmacro %}

{# The numbers from 1 to `count` as a table of one column. #}
{% macro series(count, name, column) %}
(VALUES ({{ range(1, count + 1) | join("), (") }})) AS {{ name }} ({{ column }})
{%- endmacro %}

{# A number strictly between 0 and 1: one member of a family of hashes, chosen by a and b. #}
{% macro uniform(a, b) %}
(({{ dialect.as_float("((h + 1013904223) * " ~ a ~ " + " ~ b ~ ") % 2147483647") }} + {{ 0.5 | literal }}) / {{ 2147483647.0 | literal }})
{%- endmacro %}

{% macro squared_distance(xs, cs) %}
{{ summed("({0} - {1}) * ({0} - {1})", xs, cs) }}
{%- endmacro %}

{% macro squared_length(xs) %}
{{ summed("{0} * {0}", xs) }}
{%- endmacro %}

{# Ranks the centres as their distances do, with half the arithmetic. `bias` is |c|²/2. #}
{% macro dot_score(xs, cs, bias) %}
{{ bias }} - {{ summed("{} * {}", xs, cs, sign=" - ") }}
{%- endmacro %}

{# The longest distance that ties with the best one. #}
{% macro tie_reach(best, xs, rounding) %}
{{ best }} * {{ (1 + rounding) | literal }} + {{ rounding | literal }} * ({{ summed("ABS({})", xs) }})
{%- endmacro %}

{% macro raised(value, power) %}
{{ ([value] * power | int) | join(" * ") if power in (3, 4) else "POWER(" ~ value ~ ", " ~ power | literal ~ ")" }}
{%- endmacro %}

{# The Minkowski distance of the given power, computed from differences.
   The small addend keeps a high power of a tiny difference from underflowing. #}
{% macro distance(xs, cs, power=2) %}
{% if power == 2 %}
SQRT({{ sql.squared_distance(xs, cs) }})
{%- elif power == 1 %}
{{ summed("ABS({} - {})", xs, cs) }}
{%- else %}
POWER({{ summed(sql.raised("(ABS({0} - {1}) + " ~ 1e-30 | literal ~ ")", power), xs, cs) }}, {{ (1 / power) | literal }})
{%- endif %}
{% endmacro %}

{# Ends the column list of a CREATE TABLE. #}
{% macro primary_key(columns) %},
    PRIMARY KEY ({{ columns }})
{%- endmacro %}

{# Whether two values of a `kind` differ. A NULL equals a NULL, and text compares exactly. #}
{% macro differs(a, b, kind) %}
{{ a if kind in ("number", "time") else sql.as_text(a) }} IS DISTINCT FROM {{ b if kind in ("number", "time") else sql.as_text(b) }}
{%- endmacro %}

{# Follows the name of a table whose rows a statement changes, so that no reader sees only some. #}
{% macro whole_table() %}{% endmacro %}

{% macro days_before(day, days) %}({{ day }} - {{ days }}){% endmacro %}

{# The whole days between two dates. #}
{% macro days_between(earlier, later) %}({{ later }} - {{ earlier }}){% endmacro %}

{# A date or a timestamp as the days since 1970 began, or an interval as its days: a float. #}
{% macro as_days(value, type) %}(date_part('epoch', {{ value }}) / {{ 86400.0 | literal }}){% endmacro %}

{% macro milliseconds(days) %}FLOOR({{ days }} * {{ 86400000.0 | literal }} + {{ 0.5 | literal }}){% endmacro %}

{# The inverse, to the nearest day or millisecond, for a feature of some `kind`. #}
{% macro from_days(days, kind) %}
{% set length = sql.milliseconds(days) ~ " * INTERVAL '1 millisecond'" %}
{% if kind == "date" %}
(DATE '1970-01-01' + CAST(FLOOR({{ days }} + {{ 0.5 | literal }}) AS INTEGER))
{%- elif kind == "interval" %}
({{ length }})
{%- elif kind == "instant" %}
timezone('UTC', TIMESTAMP '1970-01-01' + {{ length }})
{%- else %}
(TIMESTAMP '1970-01-01' + {{ length }})
{%- endif %}
{% endmacro %}

{# What the clocks of a time zone show at an instant, by default now. #}
{% macro in_zone(zone, instant="CURRENT_TIMESTAMP") %}({{ instant }} AT TIME ZONE {{ zone | literal }}){% endmacro %}

{# Rows of floats as the table `centers`, whose first column `fit` counts from 0. #}
{% macro centers_table(rows, columns) %}
{% set literals = [] %}
{% for row in rows %}{{ literals.append([loop.index0, dialect.numbers(row)]) or "" }}{% endfor %}
{{ sql.inline_table(literals, "centers", ["fit"] + columns) }}
{%- endmacro %}
