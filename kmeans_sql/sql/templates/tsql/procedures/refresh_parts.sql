{# The T-SQL of `refresh_steps.sql`. #}
{% from "procedures/parts.sql" import refill %}
{% set folds = false %}
{% set now, newline, unforced = "SYSUTCDATETIME()", "NCHAR(10)", "COALESCE(@force, 0) = 0" %}
{% set center, label = "@c{id}_{axis}", "@label{id}" %}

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

{# With row locks, a reader in the middle of its scan would see old rows and new ones. #}
{% macro empty(table) %}DELETE FROM {{ table }} WITH (TABLOCKX);{% endmacro %}

{% macro centers() %}{{ temporary("centers") }}{% endmacro %}

{% macro load_labels() %}
{% for id in range(1, k + 1) %}
SELECT @label{{ id }} = label FROM {{ book("clusters") }} WHERE model = {{ model | literal }} AND tie_order = {{ id }};
{% endfor %}
{%- endmacro %}

{% macro iterate(stored, too_few) %}
{% set columns = xs | join(", ") %}
{% for table in ["centers", "means"] %}
CREATE TABLE {{ temporary(table) }} (cluster INT, {{ xs | join(" FLOAT, ") }} FLOAT);
{% endfor %}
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
    IF @converged = 1 OR @iterations > {{ limits.max_iter }} BREAK;
    DELETE FROM {{ centers() }};
    INSERT INTO {{ centers() }} SELECT cluster, {{ columns }} FROM {{ temporary("means") }};
END;
{%- endmacro %}
