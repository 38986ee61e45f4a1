-- name: procedures/st_kmeans
{% import "procedures/classic" as classic with context %}
{% from "procedures/parts" import quoted, pragma, advance, next_centers, spare_points %}
{% from "procedures/pruning" import declare_pruning, begin_pruning, recompress, end_pruning %}
{% set source, frame, points = "pg_temp.st_kmeans_source", "pg_temp.st_kmeans_frame", "pg_temp.st_kmeans_points" %}
{% set pruned = "pg_temp.st_kmeans_fold" %}
{% set steps = lloyd("%1$s", "$1[{id}][{axis}]", weighted=true) %}
{% set bounded = lloyd("%1$s", "$1[{id}][{axis}]", weighted=true, bound="$2") %}
{% macro floats(names) %}{{ names | join(" float8, ") }} float8{% endmacro %}
{% macro refuse(message, values="", error="invalid_parameter_value") %}
RAISE {{ error }} USING MESSAGE = {{ "format(\n    " ~ message | literal ~ ",\n    " ~ values ~ ")" if values else message | literal }};
{%- endmacro %}
CREATE OR REPLACE FUNCTION {{ qualified(name) }}(
    p_table text,
{% for output in outputs %}
    p_{{ output }}_column text,
{% endfor %}
    p_k integer,
    p_centers integer DEFAULT 0
)
RETURNS TABLE ({{ floats(outputs) }}, class integer)
LANGUAGE plpgsql
SECURITY INVOKER
-- Compiling each iteration's statement would take longer than it saves.
SET jit = off
SET extra_float_digits = 3
AS {% call quoted() %}
-- k-means on the raw values of a table or view. It returns the rows by class, or with
-- p_centers = 1 the centres. A row with NULL, NaN or Infinity has no class.
-- {{ mark }}
#variable_conflict use_column
DECLARE
    -- Each point with its nearest centre. A part in braces stands for a list, with one item per centre.
    v_assign text := $sql$
        {{ steps.assigned | indent(8) }}
    $sql$;
    -- The same with a rival: another centre that is within a margin of being the nearest.
    v_rivals text := $sql$
        {{ bounded.assigned | indent(8) }}
    $sql$;
    v_fold CONSTANT text := $sql$
        {{ bounded.compress("%s") | indent(8) }}
    $sql$;
    v_update CONSTANT text := $sql$
        {{ next_centers(steps.update("%s") | indent, xs) | indent(8) }}
    $sql$;
    v_farthest CONSTANT text := $sql$
        {{ spare_points(steps.farthest("%s", "$2") | indent, xs) | indent(8) }}
    $sql$;
    v_tables oid[];
    v_casts text[];
    v_columns text[] := '{}'::text[];
    v_text text;
    v_row record;
    v_cluster integer;
    v_point float8[];
    v_centers float8[];
    v_next float8[];
    v_empty integer[];
    v_classes integer[];
    v_passes integer := 0;
    {{ declare_pruning() | indent }}
BEGIN
    IF p_k IS NULL OR p_k NOT BETWEEN 1 AND {{ max_k }} THEN
        {{ refuse(errors.bad_k) }}
    END IF;
    IF p_centers IS NULL OR p_centers NOT IN (0, 1) THEN
        {{ refuse(errors.bad_centers) }}
    END IF;

    -- A name is only compared with the catalog: the exact spelling, else the one that differs
    -- in case. What goes into a statement is the catalog's own name, quoted.
    SELECT array_agg(DISTINCT oid) INTO v_tables
    FROM (
        SELECT c.oid, rank() OVER (ORDER BY spelling <> p_table, bare <> replace(p_table, '"', '')) AS place
        FROM pg_catalog.pg_class AS c
        JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
        CROSS JOIN unnest(ARRAY[
            CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text END,
            CASE n.oid WHEN pg_my_temp_schema() THEN 'pg_temp' ELSE n.nspname::text END || '.' || c.relname
        ]) AS spelling
        CROSS JOIN replace(spelling, '"', '') AS bare
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(bare) = lower(replace(p_table, '"', ''))
    ) AS candidates
    WHERE place = 1;
    IF cardinality(v_tables) IS DISTINCT FROM 1 THEN
        {{ refuse(errors.no_table("%s"), "p_table", "undefined_table") | indent(8) }}
    END IF;

    FOREACH v_text IN ARRAY ARRAY[p_{{ outputs | join("_column, p_") }}_column] LOOP
        SELECT array_agg(expression) INTO v_casts
        FROM (
            SELECT
                CASE
                    WHEN t.typcategory = 'B' THEN format('%I::boolean::integer', a.attname)
                    WHEN 'money'::regtype IN (t.oid, t.typbasetype) THEN format('%I::numeric', a.attname)
                    WHEN t.typcategory = 'N' THEN format('%I', a.attname)
                END AS expression,
                rank() OVER (ORDER BY a.attname::text <> v_text) AS place
            FROM pg_catalog.pg_attribute AS a
            JOIN pg_catalog.pg_type AS t ON t.oid = a.atttypid
            WHERE a.attrelid = v_tables[1] AND a.attnum > 0 AND lower(a.attname::text) = lower(v_text)
        ) AS candidates
        WHERE place = 1;
        IF cardinality(v_casts) IS DISTINCT FROM 1 THEN
            {{ refuse(errors.no_column("%s", "%s"), "v_text, p_table", "undefined_column") | indent(12) }}
        ELSIF v_casts[1] IS NULL THEN
            {{ refuse(errors.no_number("%s"), "v_text", "datatype_mismatch") | indent(12) }}
        END IF;
        v_columns := v_columns || ('source.' || v_casts[1] || '::float8');
    END LOOP;

    -- The source is read once. The pragmas describe the temporary tables to plpgsql_check.
    EXECUTE format(
        'CREATE TEMPORARY TABLE {{ source }} ({{ vs | join(", ") }}) AS SELECT %s FROM %s AS source',
        array_to_string(v_columns, ', '), v_tables[1]::regclass);
    {{ pragma(source, [floats(vs)]) }}

    -- Values far from zero are measured from the end of their range, which keeps their digits.
    CREATE TEMPORARY TABLE {{ frame }} AS
    {{ classic.frame(source, dims) | indent }};
    {{ pragma(frame, [floats(numbered("spread", dims | length) + numbered("origin", dims | length)), "widest integer, too_large integer"]) }}
    IF (SELECT too_large = 1 FROM {{ frame }}) THEN
        {{ refuse(errors.too_large, error="numeric_value_out_of_range") }}
    END IF;
    -- Without statistics, the planner would take the one row for hundreds.
    ANALYZE {{ frame }};

    CREATE TEMPORARY TABLE {{ points }} AS
    SELECT 1::float8 AS w, *
    FROM (
        {{ classic.points(source, frame, dims) | indent(8) }}
    ) AS shifted;
    {{ pragma(points, [floats(["w"] + vs + xs)]) }}
    {{ begin_pruning(pruned, points, "w", xs) | indent }}

    -- Start from the means of k equal slices along the widest column.
    SELECT array_agg(ARRAY[{{ xs | join(", ") }}] ORDER BY cluster) INTO v_centers
    FROM (
        {{ classic.start(points, frame, dims, "p_k") | indent(8) }}
    ) AS means;

    -- Spell out the lists: ? counts up from 1, and ! down from k.
    FOR v_row IN
        SELECT
            '{' || part[1] || '}' AS part,
            rtrim(string_agg(replace(replace(part[1], '?', id::text), '!', (p_k + 1 - id)::text), ' ' ORDER BY id), ',') AS list
        FROM (SELECT DISTINCT regexp_matches(v_assign || v_rivals, '\{(.*?)\}', 'g') AS part) AS parts
        CROSS JOIN generate_series(1, p_k) AS id
        GROUP BY parts.part
    LOOP
        v_assign := replace(v_assign, v_row.part, v_row.list);
        v_rivals := replace(v_rivals, v_row.part, v_row.list);
    END LOOP;

    -- Lloyd's iterations. Rows are summed in the same order each time, so the centres repeat
    -- exactly once no row moves.
    WHILE array_length(v_centers, 1) = p_k LOOP
{% set make = "EXECUTE 'CREATE TEMPORARY TABLE " ~ pruned ~ "_next AS ' || format(v_fold, format(v_rivals, '" ~ pruned ~ "'))\n        USING v_centers, v_margin;" %}
        {{ recompress(pruned, make, "p_k", xs) | indent(8) }}

        {{ advance(
            " EXECUTE format(v_update, format(v_assign, '(SELECT *, NULL AS " ~ vs | join(", NULL AS ") ~ " FROM " ~ pruned ~ ")')) USING v_centers ",
            " EXECUTE format(v_farthest, format(v_assign, '" ~ points ~ "')) USING v_centers, p_k ",
            "p_k") | indent(8) }}
        EXIT WHEN v_next = v_centers OR v_empty <> '{}';
        v_centers := v_next;
        v_passes := v_passes + 1;
        IF v_passes = {{ max_passes }} THEN
            {{ refuse(errors.unsettled, error="program_limit_exceeded") }}
        END IF;
    END LOOP;
    {{ end_pruning(pruned) | indent }}
    IF v_empty IS DISTINCT FROM '{}' THEN
        {{ refuse(errors.too_few("%s", "%s", "%s"), "p_k, p_table,\n    (" ~ classic.distinct_points(points, dims) ~ ")") | indent(8) }}
    END IF;

    -- Classes ascend with the sum of the centre's coordinates.
    FOR v_row IN
        WITH final_centers AS (
            SELECT cluster{% for i in dims %}, v_centers[cluster][{{ i }}] AS x{{ i }}{% endfor %} FROM generate_series(1, p_k) AS cluster
        )
        {{ classic.classes("final_centers", frame, dims) | indent(8) }}
        ORDER BY class
    LOOP
        v_classes[v_row.cluster] := v_row.class;
        IF p_centers = 1 THEN
            RETURN QUERY SELECT v_row.{{ vs | join(", v_row.") }}, v_row.class;
        END IF;
    END LOOP;
    IF p_centers = 0 THEN
        RETURN QUERY EXECUTE format(
            $sql$
                SELECT {{ vs | join(", ") }}, $2[cluster] AS class FROM (%s) AS assigned
                UNION ALL
                {{ classic.skipped(source, dims) | indent(16) }}
                ORDER BY class, {{ vs | join(", ") }}
            $sql$, format(v_assign, '{{ points }}'))
        USING v_centers, v_classes;
    END IF;

    DROP TABLE {{ source }}, {{ frame }}, {{ points }};
END
{% endcall %}
