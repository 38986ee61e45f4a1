-- name: procedures/refresh
{% from "procedures/parts" import quoted %}
{% from "procedures/pruning" import declare_pruning %}
{% import "procedures/refresh_parts" as p with context %}
{% import "procedures/refresh_lists" as lists with context %}
{% import "conditions" as conditions %}
{% macro retyped(table, expected) %}
SELECT compiled.name INTO v_message
FROM {{ lists.compiled(expected) }}
JOIN pg_catalog.pg_attribute ON attrelid = to_regclass({{ table | literal }}) AND attname = compiled.name
JOIN pg_catalog.pg_type AS own ON own.oid = atttypid
JOIN pg_catalog.pg_type AS base ON base.oid = COALESCE(NULLIF(own.typbasetype, 0), own.oid)
WHERE base.typnamespace = 'pg_catalog'::regnamespace AND format_type(base.oid, GREATEST(own.typtypmod, atttypmod)) <> compiled.type;
IF FOUND THEN
    {{ p.fail("failed", "v_message || " ~ errors.retyped | literal) }}
END IF;
{%- endmacro %}
{% set steps %}{% include "procedures/refresh_steps" %}{% endset %}
CREATE OR REPLACE PROCEDURE {{ qualified(name) }}({{ p.arguments }})
LANGUAGE plpgsql
SECURITY INVOKER
AS {% call quoted() %}
-- Refits one model on today's rows and publishes its tables, as `kmeans-sql refresh` does.
-- force skips the gates, frozen leaves the centres where they are, and as_of is the business date.
-- A gate raises SQLSTATE KM004.
-- {{ mark }}
#variable_conflict use_column
DECLARE
    v_run_id CONSTANT text := md5(random()::text || clock_timestamp()::text || pg_backend_pid()::text);
    v_can_commit boolean;
    v_settings jsonb;
    v_state text;
    v_message text;
    v_now timestamp;
    v_seen timestamp;
    v_fitted_at timestamp;
    v_day date;
    v_features jsonb;
    v_layout jsonb;
    v_role text;
    v_shift float8[];
    v_factor float8[];
{% if filled %}
    v_fill float8[];
{% endif %}
    v_weight float8;
    v_weights float8[];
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
{% if fit.compress %}
    {{ declare_pruning() | indent }}
{% endif %}
{% if fit.unseen %}
    v_unseen text;
{% endif %}
BEGIN
    -- The caller's settings return at the end.
    SELECT jsonb_object_agg(name, current_setting(name)) INTO v_settings
    FROM unnest(ARRAY['plan_cache_mode', 'jit', 'lock_timeout', 'work_mem', 'extra_float_digits', 'TimeZone', 'DateStyle', 'IntervalStyle']) AS name;
    PERFORM {{ sql.limit_lock_waits(lock_seconds) }};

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
        PERFORM {{ sql.limit_lock_waits(lock_seconds) }};
    END IF;

    BEGIN
        -- A custom plan has the centres as constants.
        SET LOCAL plan_cache_mode = force_custom_plan;
        SET LOCAL jit = off;
        SET LOCAL work_mem = '64MB';
        SET LOCAL extra_float_digits = 3;

        -- One lock shows that this run is alive, and the other keeps other runs off the model.
        PERFORM pg_advisory_xact_lock({{ sql.lock_key(run_lock | literal ~ " || v_run_id") }});
        IF NOT pg_try_advisory_xact_lock({{ sql.lock_key(model_lock | literal) }}) THEN
            RAISE lock_not_available USING MESSAGE = {{ errors.busy | literal }};
        END IF;
        SELECT fitted_rows, fitted_at, features::jsonb, layout::jsonb INTO v_earlier_rows, v_seen, v_features, v_layout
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
                AND c.oid = to_regclass(outputs.relation) AND c.relkind = CASE outputs.partitioned WHEN 1 THEN 'p' ELSE 'r' END::"char"
                AND outputs.width = (SELECT COUNT(*) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
                AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE confrelid = c.oid AND confdeltype IN ('c', 'n', 'd'))
        );
        IF FOUND THEN
            {{ p.fail("failed", "v_message || " ~ errors.altered | literal) }}
        END IF;

        SELECT outputs.name INTO v_message
        FROM {{ indented(lists.owned(), 8) }}
        WHERE {{ indented(conditions.holds(conditions.hides_rows(), "to_regclass(outputs.relation)"), 8) }};
        IF FOUND THEN
            {{ p.fail("failed", "v_message || " ~ errors.hidden | literal) }}
        END IF;

        -- The source means what it did in the fit: the same time zone, and the same tables.
        PERFORM set_config(key, value, true) FROM jsonb_each_text(v_layout #> '{context,settings}') WHERE v_settings ? key;
        SELECT key INTO v_message
        FROM jsonb_each_text(v_layout #> '{context,tables}')
        WHERE to_regclass(quote_ident(key)) <> COALESCE(to_regclass(format('%I.%I', COALESCE(NULLIF(value, ''), {{ home | literal }}), key))::oid, 0);
        IF FOUND THEN
            {{ p.fail("failed", "v_message || " ~ errors.other_table | literal) }}
        END IF;

{% if dated_source %}
        PERFORM set_config('kmeans_sql.as_of', COALESCE({{ p.day("as_of") }}, ''), true);

{% endif %}
        -- It is read once. The view's dependencies show whether row security limits this role.
        CREATE TEMPORARY VIEW {{ p.temporary("view") }} AS
        {{ copy | nest(8) }};
        {{ p.describe_table("view") }}
{% set limited %}{% with view = "to_regclass('" ~ p.temporary("view") ~ "')" %}{% include "limited_role" %}{% endwith %}{% endset %}
        {{ p.read(["role"], limited | trim) | indent(8) }}
        {{ indented(p.keep("source", "SELECT * FROM " ~ p.temporary("view")), 8) }}
        DROP VIEW {{ p.temporary("view") }};
        {{ indented(retyped(p.temporary("source"), types), 8) }}
        {{ indented(retyped(outputs.clusters.sql, published_types), 8) }}

        UPDATE {{ book("models") }} SET layout = jsonb_set(v_layout, '{context,limited_role}', to_jsonb(v_role))::text
        WHERE model = {{ model | literal }} AND {{ p.earlier_role }} IS DISTINCT FROM v_role;

        {{ indented(steps | trim, 8) }}

        DROP TABLE {% for table in ["source", "stored", "axes", "start", "attracted", "shifts", "labels", "scored", "sizes", "described"] %}{{ ", " if not loop.first }}{{ p.temporary(table) }}{% endfor %};
{% if moves %}
        DROP TABLE {{ p.temporary("turnover") }};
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
        finished_at = {{ p.now }},
        message = CASE WHEN left(v_state, 2) IN ('22', 'P0', '38', '39') AND v_state <> '22000' THEN {{ errors.refused_value | literal }} ELSE v_message END
    WHERE run_id = v_run_id;
    IF v_can_commit THEN
        COMMIT;
    END IF;
    RAISE USING ERRCODE = v_state, MESSAGE = v_message;
END
{% endcall %}
