{% import "procedures/refresh_parts.sql" as p with context %}
{% import "procedures/refresh_lists.sql" as lists with context %}
{% set steps %}{% include "procedures/refresh_steps.sql" %}{% endset %}
{% set definitions, rows = dialect.nested(copy) %}
{% macro lock(resource) %}
EXEC @status = sp_getapplock @Resource = {{ resource }}, @LockMode = 'Exclusive', @LockOwner = 'Transaction', @LockTimeout = 0;
{%- endmacro %}
{% set checks %}
-- One lock shows that this run is alive, and the other keeps other runs off the model.
SET @message = {{ run_lock | literal }} + @run_id;
{{ lock("@message") }}
{{ lock(model_lock | literal) }}
{% call p.when("@status < 0 OR EXISTS (SELECT 1 FROM " ~ book("models") ~ " WHERE model = " ~ model | literal ~ " AND fitted_at <> @seen)") %}
{{ p.fail("busy", errors.busy | literal) }}
{% endcall %}
SELECT @earlier_rows = fitted_rows FROM {{ book("models") }} WHERE model = {{ model | literal }} AND revision = {{ revision | literal }};
{% call p.when("@earlier_rows IS NULL") %}
{{ p.fail("failed", errors.redefined | literal) }}
{% endcall %}

-- Only the model's own tables are written, and no foreign key may carry a DELETE further.
SELECT @message = MIN(outputs.name)
FROM {{ lists.owned() }}
WHERE NOT EXISTS (SELECT 1 FROM {{ book("tables") }} WHERE table_schema = N'' AND table_name = outputs.name AND model = {{ model | literal }})
    OR outputs.width <> (SELECT COUNT(*) FROM sys.columns WHERE object_id = OBJECT_ID(outputs.relation, 'U'))
    OR EXISTS (SELECT 1 FROM sys.foreign_keys WHERE referenced_object_id = OBJECT_ID(outputs.relation) AND delete_referential_action > 0);
{% call p.when("@message IS NOT NULL") %}
{{ p.fail("failed", "@message + " ~ errors.altered | literal) }}
{% endcall %}

-- A rowversion, which is type 189, is published as binary.
SELECT @today = OBJECT_ID({{ (table or "tempdb.." ~ p.temporary("source")) | literal }}), @published = OBJECT_ID({{ outputs.clusters.sql | literal }});
{% set compare %}
SELECT @message = MIN(copied.name)
FROM {{ lists.copied() }}
JOIN {{ "sys" if table else "tempdb.sys" }}.columns AS today
    ON today.object_id = @today AND today.name = copied.name COLLATE DATABASE_DEFAULT
JOIN sys.columns AS published
    ON published.object_id = @published AND published.name = copied.published_name COLLATE DATABASE_DEFAULT
WHERE today.system_type_id <> 189
    AND (today.system_type_id <> published.system_type_id OR today.max_length <> published.max_length OR today.scale <> published.scale)
{%- endset %}
{% if table %}
{{ compare }};
{% else %}
-- In a batch of its own, since Babelfish would take what follows for statements in tempdb too.
EXEC sp_executesql {{ compare | literal }},
    N'@today INT, @published INT, @message NVARCHAR(2048) OUTPUT', @today, @published, @message OUTPUT;
{% endif %}
{% call p.when("@message IS NOT NULL") %}
{{ p.fail("failed", "@message + " ~ errors.retyped | literal) }}
{% endcall %}
{%- endset %}
ALTER PROCEDURE {{ qualified(name) }}
    @force BIT = 0
AS
BEGIN
    -- Refits one model on today's rows and publishes its tables, as `kmeans-sql refresh` does.
    -- @force = 1 skips the gates. A gate raises error 50004.
    -- {{ mark }}
    SET NOCOUNT ON;
    SET LOCK_TIMEOUT {{ lock_seconds * 1000 }};

    DECLARE @run_id NVARCHAR(32) = LOWER(REPLACE(CAST(NEWID() AS NVARCHAR(36)), N'-', N''));
    DECLARE @in_transaction INT = SIGN(@@TRANCOUNT), @status INT, @today INT, @published INT;
    DECLARE @message NVARCHAR(2048), @seen {{ dialect.time_type }}, @now {{ dialect.time_type }}{{ ", @unseen NVARCHAR(MAX)" if fit.unseen }};
    DECLARE @iterations INT = 0, @converged INT, @vacant INT, @shifted INT, @sse FLOAT;
    DECLARE @{{ lists.counts | join(" BIGINT, @") }} BIGINT;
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
            SET status = CASE @status WHEN 50004 THEN 'refused' ELSE 'failed' END, finished_at = {{ p.now }}, message = @message
            WHERE run_id = @run_id;
        THROW;
    END CATCH;
END;
