{# The T-SQL of `refresh_steps.sql`. #}
{% from "procedures/parts.sql" import refill %}
{% set folds = false %}
{% set now, newline, unforced = "SYSUTCDATETIME()", "NCHAR(10)", "COALESCE(@force, 0) = 0" %}
{% set center, label, axis = "@c{id}_{axis}", "@label{id}", "@{name}{axis}" %}
{% set role, earlier_role = "", "" %}

{% macro variable(name) %}@{{ name }}{% endmacro %}

{% macro temporary(name) %}#kmeans_refresh_{{ name }}{% endmacro %}

{% macro let(name, value) %}SET @{{ name }} = {{ value }};{% endmacro %}

{% macro read(names, select) %}
SELECT {% for name in names %}{{ ", " if not loop.first }}@{{ name }} = n{{ loop.index }}{% endfor %}

FROM (
    {{ indented(select) }}
) AS figures ({{ numbered("n", names | length) | join(", ") }});
{%- endmacro %}

{% macro create(table, select) %}
SELECT * INTO {{ table }}
FROM (
    {{ indented(select) }}
) AS kept;
{%- endmacro %}

{% macro keep(name, select) %}{{ create(temporary(name), select) }}{% endmacro %}

{% macro is_missing(table) %}OBJECT_ID({{ table | literal }}) IS NULL{% endmacro %}

{% macro when(condition) %}
IF {{ condition }}
BEGIN
    {{ indented(caller() | trim) }}
END;
{% endmacro %}

{# The handler records the status that goes with the number. THROW reads % as a placeholder. #}
{% macro fail(status, message) %}
SET @message = REPLACE({{ message }}, N'%', N'%%');
THROW {{ {"failed": 50002, "busy": 50003, "refused": 50004}[status] }}, @message, 1;
{%- endmacro %}

{% macro fail_if_misfit(condition, message) %}
{% call when(condition) %}
{{ fail("failed", message) }}
{% endcall %}
{% endmacro %}

{# With row locks, a reader in the middle of its scan would see old rows and new ones. #}
{% macro empty(output) %}DELETE FROM {{ output.rows }} WITH (TABLOCKX);{% endmacro %}

{% macro identify_rows(output, if_unique="") %}{% endmacro %}

{% macro grant_like(output, other) %}{% endmacro %}

{% macro centers() %}{{ temporary("centers") }}{% endmacro %}

{# What the latest pass found: each cluster's weight, which is NULL if it had none, and next centre. #}
{% macro means() %}{{ temporary("means") }}{% endmacro %}

{% macro load_axes(table, values) %}
{% for x in xs %}
{% set dimension = loop.index %}
SELECT {% for name, value in values.items() %}{{ ", " if not loop.first }}@{{ name }}{{ dimension }} = {{ value }}{% endfor %} FROM {{ temporary(table) }} WHERE dimension = {{ dimension }};{{ "\n" if not loop.last }}
{%- endfor %}
{% endmacro %}

{% macro load_labels() %}
{% for id in ids %}
SELECT @label{{ loop.index }} = label FROM {{ temporary("labels") }} WHERE cluster_id = {{ id }};
{% endfor %}
{%- endmacro %}

{# Babelfish gives JSON's null as a word. #}
{% macro stored_figure(feature, axis, name) %}CAST(NULLIF(JSON_VALUE(@features, '$[{{ feature }}].axes[{{ axis }}].{{ name }}'), 'null') AS FLOAT){% endmacro %}

{% macro is_named(cluster) %}{{ cluster }} IN (SELECT CAST(value AS INT) FROM OPENJSON(@layout, '$.named')){% endmacro %}

{# Style 3 keeps all of a float's digits. #}
{% macro json_number(value) %}LTRIM(RTRIM(CONVERT(VARCHAR(40), {{ value }}, 3))){% endmacro %}

{% macro day(moment) %}CAST(CAST({{ moment }} AS DATE) AS NVARCHAR(10)){% endmacro %}

{% macro joined(value, separator, order) %}
STRING_AGG(CAST({{ value }} AS NVARCHAR(MAX)), {{ separator | literal }}) WITHIN GROUP (ORDER BY {{ order }})
{%- endmacro %}

{# `first_pass` follows the first update, and may set @converged. #}
{% macro iterate(stored, too_few, first_pass) %}
{% set columns = xs | join(", ") %}
CREATE TABLE {{ centers() }} (cluster INT, {{ xs | join(" FLOAT, ") }} FLOAT);
CREATE TABLE {{ means() }} (cluster INT, weight FLOAT, {{ xs | join(" FLOAT, ") }} FLOAT);
CREATE TABLE {{ temporary("spare") }} ({{ xs | join(" FLOAT, ") }} FLOAT, gap FLOAT);
INSERT INTO {{ centers() }}
{{ stored }};
WHILE 1 = 1
BEGIN
{% for id in range(1, k + 1) %}
    SELECT {% for x in xs %}{{ ", " if not loop.first }}@c{{ id }}_{{ loop.index }} = {{ x }}{% endfor %} FROM {{ centers() }} WHERE cluster = {{ id }};
{% endfor %}
    DELETE FROM {{ temporary("means") }};
    INSERT INTO {{ temporary("means") }}
    {{ indented(fit.means) }}
    OPTION (MAXDOP 1);
    {{ indented(refill("#kmeans_refresh", k, xs, "INSERT INTO " ~ temporary("spare") ~ "\nSELECT * FROM (\n    " ~ indented(fit.farthest) ~ "\n) AS farthest;")) }}
    IF @vacant > 0
    BEGIN
        {{ indented(too_few, 8) }}
    END;
    SET @iterations += 1;
    SET @converged = CASE WHEN @iterations > 1 AND @shifted = 0 THEN 1 ELSE 0 END;
    IF @iterations = 1
    BEGIN
        {{ indented(first_pass, 8) }}
    END;
    IF @converged = 1 OR @iterations > {{ limits.max_iter }} BREAK;
    DELETE FROM {{ centers() }};
    INSERT INTO {{ centers() }} SELECT cluster, {{ columns }} FROM {{ temporary("means") }};
END;
{%- endmacro %}
