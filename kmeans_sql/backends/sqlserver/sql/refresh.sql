-- name: procedures/refresh
{% import "procedures/refresh_parts" as p with context %}
{% import "procedures/refresh_lists" as lists with context %}
{% set steps %}{% include "procedures/refresh_steps" %}{% endset %}
{% set definitions, rows = dialect.nested(copy) %}
{% macro lock(resource) %}
EXEC @status = sp_getapplock @Resource = {{ resource }}, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 0;
{%- endmacro %}
{% macro retyped(catalog, name, expected) %}
{% set table = "OBJECT_ID(" ~ name | literal ~ ")" %}
{% set listed %}{% include "column_types" %}{% endset %}
SELECT @message = MIN(compiled.name)
FROM {{ lists.compiled(expected) }}
JOIN (
    {{ indented(listed | trim) }}
) AS today ON today.name = compiled.name COLLATE DATABASE_DEFAULT
WHERE today.type <> compiled.type COLLATE DATABASE_DEFAULT
{%- endmacro %}
{% set checks %}
-- One lock shows that this run is alive, and the other keeps other runs off the model.
SET @message = {{ run_lock | literal }} + @run_id;
{{ lock("@message") }}
{{ lock(model_lock | literal) }}
{% call p.when("@status < 0 OR EXISTS (SELECT 1 FROM " ~ book("models") ~ " WHERE model = " ~ model | literal ~ " AND fitted_at <> @seen)") %}
{{ p.fail("busy", errors.busy | literal) }}
{% endcall %}
SELECT @earlier_rows = fitted_rows, @features = features, @layout = layout
FROM {{ book("models") }} WHERE model = {{ model | literal }} AND revision = {{ revision | literal }};
{% call p.when("@earlier_rows IS NULL") %}
{{ p.fail("failed", errors.redefined | literal) }}
{% endcall %}

-- Only the model's own tables are written, and no foreign key may carry a DELETE further.
SELECT @message = MIN(outputs.name)
FROM {{ lists.owned() }}
WHERE NOT EXISTS (SELECT 1 FROM {{ book("tables") }} WHERE table_schema = N'' AND table_name = outputs.name AND model = {{ model | literal }})
    OR outputs.width <> (SELECT COUNT(*) FROM sys.columns WHERE object_id = OBJECT_ID(outputs.relation, 'U'))
    OR EXISTS (
        {% filter indent(8) %}{% with table = "OBJECT_ID(outputs.relation)" %}{% include "cascades" %}{% endwith %}{% endfilter +%}
    );
{% call p.when("@message IS NOT NULL") %}
{{ p.fail("failed", "@message + " ~ errors.altered | literal) }}
{% endcall %}

-- A procedure looks for a table with no schema in its own, and then in dbo.
SELECT @message = MIN(name)
FROM (
    SELECT [key] COLLATE DATABASE_DEFAULT AS name, COALESCE(NULLIF(value, N''), {{ home | literal }}) AS place
    FROM OPENJSON(@layout, '$.context.tables')
) AS named
WHERE COALESCE(OBJECT_ID({{ (home | quote ~ ".") | literal }} + QUOTENAME(name)), OBJECT_ID(N'dbo.' + QUOTENAME(name)))
    <> COALESCE(OBJECT_ID(QUOTENAME(place) + N'.' + QUOTENAME(name)), 0);
{% call p.when("@message IS NOT NULL") %}
{{ p.fail("failed", "@message + " ~ errors.other_table | literal) }}
{% endcall %}

-- The columns have the types that this was compiled for.
{% if table %}
{{ retyped("sys", table, types) }};
{% else %}
-- Those listed for a view can be stale, so the copy is asked. That is a batch of its own, since
-- Babelfish would take what follows for statements in tempdb too.
EXEC sp_executesql {{ retyped("tempdb.sys", "tempdb.." ~ p.temporary("source"), types) | literal }},
    N'@message NVARCHAR(2048) OUTPUT', @message OUTPUT;
{% endif %}
IF @message IS NULL
    {{ indented(retyped("sys", outputs.clusters.sql, published_types)) }};
{% call p.when("@message IS NOT NULL") %}
{{ p.fail("failed", "@message + " ~ errors.retyped | literal) }}
{% endcall %}
{%- endset %}
ALTER PROCEDURE {{ qualified(name) }}
    @force BIT = 0,
    @frozen BIT = 0,
    @as_of DATE = NULL
AS
BEGIN
    -- Refits one model on today's rows and publishes its tables, as `kmeans-sql refresh` does.
    -- @force = 1 skips the gates, @frozen = 1 leaves the centres where they are, and @as_of is the
    -- business date. A gate raises error 50004.
    -- {{ mark }}
    SET NOCOUNT ON;
    IF @@LOCK_TIMEOUT NOT BETWEEN 0 AND {{ lock_seconds * 1000 }} SET LOCK_TIMEOUT {{ lock_seconds * 1000 }};

    DECLARE @run_id NVARCHAR(32) = LOWER(REPLACE(CAST(NEWID() AS NVARCHAR(36)), N'-', N''));
    DECLARE @in_transaction INT = SIGN(@@TRANCOUNT), @status INT, @features NVARCHAR(MAX), @layout NVARCHAR(MAX);
    DECLARE @message NVARCHAR(2048), @seen {{ dialect.time_type }}, @now {{ dialect.time_type }}{{ ", @unseen NVARCHAR(MAX)" if fit.unseen }};
    DECLARE @fitted_at {{ dialect.time_type }}, @day DATE;
    DECLARE @iterations INT = 0, @converged INT, @vacant INT, @shifted INT, @sse FLOAT;
    DECLARE @{{ lists.counts | join(" BIGINT, @") }} BIGINT;
{% for x in xs %}
    DECLARE @shift{{ loop.index }} FLOAT, @factor{{ loop.index }} FLOAT{{ ", @fill%d FLOAT" % loop.index if filled }};
{% endfor %}
{% for id in range(1, k + 1) %}
    DECLARE @label{{ id }} NVARCHAR(MAX){% for x in xs %}, @c{{ id }}_{{ loop.index }} FLOAT{% endfor %};
{% endfor %}

    IF (SELECT MAX(version) FROM {{ book("format") }}) <> {{ format }}
        THROW 50002, {{ errors.format | literal }}, 1;

    INSERT INTO {{ book("runs") }} (run_id, model, command, status, started_at)
    VALUES (@run_id, {{ model | literal }}, 'refresh', 'started', {{ p.now }});

    -- A failure undoes this procedure's work, and no more of a caller's transaction.
    IF @in_transaction = 0
        SET XACT_ABORT ON;
    ELSE
        SAVE TRANSACTION kmeans_refresh;

    BEGIN TRY
        -- The source is read once, in one state, and its locks end with the statement.
        SELECT @seen = fitted_at FROM {{ book("models") }} WHERE model = {{ model | literal }};
        IF @in_transaction = 0 AND EXISTS (SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 0)
        BEGIN
            IF EXISTS (SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND snapshot_isolation_state = 1)
                SET TRANSACTION ISOLATION LEVEL SNAPSHOT;
            ELSE
                SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
        END;
        {{ definitions }}SELECT * INTO {{ p.temporary("source") }}
        FROM {{ rows }} AS source;
        IF @in_transaction = 0
        BEGIN
            SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
            BEGIN TRANSACTION;
        END;

        {{ indented(checks | trim, 8) }}

        {{ indented(steps | trim, 8) }}

        IF @in_transaction = 0 COMMIT TRANSACTION;
    END TRY
    BEGIN CATCH
        -- Undo all of that. Record why, and fail, so that the scheduler sees it.
        SELECT @status = ERROR_NUMBER(), @message = ERROR_MESSAGE();
        IF @in_transaction = 0 AND XACT_STATE() <> 0
            ROLLBACK TRANSACTION;
        ELSE IF XACT_STATE() = 1
            ROLLBACK TRANSACTION kmeans_refresh;
        IF XACT_STATE() <> -1
            UPDATE {{ book("runs") }}
            SET status = CASE @status WHEN 50004 THEN 'refused' ELSE 'failed' END, finished_at = {{ p.now }},
                message = CASE WHEN @status IN ({{ (dialect.bad_value + dialect.duplicate) | join(", ") }}) THEN {{ errors.refused_value | literal }} ELSE @message END
            WHERE run_id = @run_id;
        THROW;
    END CATCH;
END;

-- name: procedures/refresh_parts
{# The T-SQL of `procedures/refresh_steps`. #}
{% from "procedures/parts" import refill %}
{% set prunes = false %}
{% set now, newline, unforced = "SYSUTCDATETIME()", "NCHAR(10)", "COALESCE(@force, 0) = 0" %}
{% set unfrozen, as_of, given_day = "COALESCE(@frozen, 0) = 0", "@as_of", "@as_of" %}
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

{% macro keep(name, select, own_types=none) %}{{ create(temporary(name), select) }}{% endmacro %}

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

{% macro is_referenced(output) %}{{ dialect.render("is_referenced", table="OBJECT_ID(" ~ output.sql | literal ~ ")") }}{% endmacro %}

{% macro count_written() %}SET @written = @@ROWCOUNT;{% endmacro %}

{% macro prepare_change(output) %}{% endmacro %}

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

{% macro read_centers() %}
{% for id in range(1, k + 1) %}
SELECT {% for x in xs %}{{ ", " if not loop.first }}@c{{ id }}_{{ loop.index }} = {{ x }}{% endfor %} FROM {{ centers() }} WHERE cluster = {{ id }};{{ "\n" if not loop.last }}
{%- endfor %}
{% endmacro %}

{% macro load_centers(stored) %}
CREATE TABLE {{ centers() }} (cluster INT, {{ xs | join(" FLOAT, ") }} FLOAT);
INSERT INTO {{ centers() }}
{{ stored }};
{{ read_centers() }}
{%- endmacro %}

{# `first_pass` follows the first update, and may set @converged. #}
{% macro iterate(too_few, first_pass) %}
{% set columns = xs | join(", ") %}
CREATE TABLE {{ means() }} (cluster INT, weight FLOAT, {{ xs | join(" FLOAT, ") }} FLOAT);
CREATE TABLE {{ temporary("spare") }} ({{ xs | join(" FLOAT, ") }} FLOAT, gap FLOAT);
WHILE 1 = 1
BEGIN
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
    {{ indented(read_centers()) }}
END;
{%- endmacro %}
