{% from "procedures/parts.sql" import quoted %}
{% from "procedures/folds.sql" import declare_folds %}
{% import "procedures/refresh_parts.sql" as p with context %}
{% import "procedures/refresh_lists.sql" as lists with context %}
{% macro lock_key(text) %}('x' || left(md5({{ text }}), 16))::bit(64)::bigint{% endmacro %}
{% set steps %}{% include "procedures/refresh_steps.sql" %}{% endset %}
CREATE OR REPLACE PROCEDURE {{ qualified(name) }}(force boolean DEFAULT false)
LANGUAGE plpgsql
SECURITY INVOKER
AS {% call quoted() %}
-- Refits one model on today's rows and publishes its tables, as `kmeans-sql refresh` does.
-- force skips the gates. A gate raises SQLSTATE KM004.
-- {{ mark }}
#variable_conflict use_column
DECLARE
    v_run_id CONSTANT text := md5(random()::text || clock_timestamp()::text || pg_backend_pid()::text);
    v_can_commit boolean;
    v_settings jsonb;
    v_state text;
    v_message text;
    v_now timestamp;
    v_cluster integer;
    v_point float8[];
    v_centers float8[];
    v_next float8[];
    v_empty integer[];
    v_labels text[];
    v_iterations integer := 0;
    v_converged integer;
    v_sse float8;
{% for count in lists.counts %}
    v_{{ count }} bigint;
{% endfor %}
{% if fit.fold %}
    {{ declare_folds() | indent }}
{% endif %}
{% if fit.unseen %}
    v_unseen text;
{% endif %}
BEGIN
    IF (SELECT MAX(version) FROM {{ book("format") }}) <> {{ format }} THEN
        {{ p.fail("failed", errors.format | literal) }}
    END IF;

    -- A run's record outlives its failure only if it is committed, which a caller's transaction
    -- forbids. Under a handler both of these always fail, and alike only in such a transaction.
    BEGIN
        PERFORM 'PRAGMA:DISABLE:CHECK';
        BEGIN COMMIT; EXCEPTION WHEN invalid_transaction_termination THEN v_message := SQLERRM; END;
        BEGIN ROLLBACK; EXCEPTION WHEN invalid_transaction_termination THEN v_state := SQLERRM; END;
    END;
    v_can_commit := v_state <> v_message;

    INSERT INTO {{ book("runs") }} (run_id, model, command, status, started_at)
    VALUES (v_run_id, {{ model | literal }}, 'refresh', 'started', {{ p.now }});
    IF v_can_commit THEN
        COMMIT;
    END IF;

    BEGIN
        -- A custom plan has the centres as constants. The caller's settings return at the end.
        SELECT jsonb_object_agg(name, current_setting(name)) INTO v_settings
        FROM unnest(ARRAY['plan_cache_mode', 'jit', 'lock_timeout', 'work_mem']) AS name;
        SET LOCAL plan_cache_mode = force_custom_plan;
        SET LOCAL jit = off;
        SET LOCAL lock_timeout = '{{ lock_seconds }}s';
        SET LOCAL work_mem = '64MB';

        -- One lock shows that this run is alive, and the other keeps other runs off the model.
        PERFORM pg_advisory_xact_lock({{ lock_key(run_lock | literal ~ " || v_run_id") }});
        IF NOT pg_try_advisory_xact_lock({{ lock_key(model_lock | literal) }}) THEN
            RAISE lock_not_available USING MESSAGE = {{ errors.busy | literal }};
        END IF;
        SELECT fitted_rows INTO v_earlier_rows
        FROM {{ book("models") }}
        WHERE model = {{ model | literal }} AND revision = {{ revision | literal }}
        FOR UPDATE;
        IF NOT FOUND THEN
            {{ p.fail("failed", errors.redefined | literal) }}
        END IF;

        -- Only the model's own tables are written, and no foreign key may carry a DELETE further.
        SELECT outputs.name INTO v_message
        FROM {{ indented(lists.owned(), 8) }}
        WHERE NOT EXISTS (
            SELECT FROM {{ book("tables") }} AS registry, pg_catalog.pg_class AS c
            WHERE registry.table_schema = '' AND registry.table_name = outputs.name AND registry.model = {{ model | literal }}
                AND c.oid = to_regclass(outputs.relation) AND c.relkind IN ('r', 'p')
                AND outputs.width = (SELECT COUNT(*) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
                AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE confrelid = c.oid AND confdeltype IN ('c', 'n', 'd'))
        );
        IF FOUND THEN
            {{ p.fail("failed", "v_message || " ~ errors.altered | literal) }}
        END IF;

        -- The source is read once.
        CREATE TEMPORARY TABLE {{ p.temporary("source") }} AS
        {{ copy | nest(8) }};
        {{ p.describe_table("source") }}
        WITH types AS (
            SELECT attrelid, attname, COALESCE(NULLIF(typbasetype, 0), atttypid) AS type_id, GREATEST(typtypmod, atttypmod) AS modifier
            FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type ON pg_type.oid = atttypid
        )
        SELECT copied.name INTO v_message
        FROM {{ indented(lists.copied(), 8) }}
        JOIN types AS today ON today.attrelid = to_regclass('{{ p.temporary("source") }}') AND today.attname = copied.name
        JOIN types AS published ON published.attrelid = to_regclass({{ outputs.clusters.sql | literal }}) AND published.attname = copied.published_name
        WHERE (today.type_id, today.modifier) <> (published.type_id, published.modifier);
        IF FOUND THEN
            {{ p.fail("failed", "v_message || " ~ errors.retyped | literal) }}
        END IF;

        {{ indented(steps | trim, 8) }}

        DROP TABLE {% for table in ["source", "points", "shifts", "scored", "sizes"] %}{{ ", " if not loop.first }}{{ p.temporary(table) }}{% endfor %};
{% if moves %}
        IF v_moved IS NOT NULL THEN
            DROP TABLE {{ p.temporary("changes") }};
        END IF;
{% endif %}
        PERFORM set_config(key, value, true) FROM jsonb_each_text(v_settings);
        RETURN;
    EXCEPTION WHEN OTHERS OR query_canceled THEN
        v_state := SQLSTATE;
        v_message := SQLERRM;
    END;

    -- All of that is undone. Record why, and fail, so that the scheduler sees it.
    UPDATE {{ book("runs") }}
    SET status = CASE v_state WHEN 'KM004' THEN 'refused' WHEN '57014' THEN 'interrupted' ELSE 'failed' END,
        finished_at = {{ p.now }}, message = v_message
    WHERE run_id = v_run_id;
    IF v_can_commit THEN
        COMMIT;
    END IF;
    RAISE USING ERRCODE = v_state, MESSAGE = v_message;
END
{% endcall %}
