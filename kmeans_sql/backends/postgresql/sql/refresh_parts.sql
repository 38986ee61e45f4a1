-- name: procedures/refresh_parts
{# The PL/pgSQL of `procedures/refresh_steps`. #}
{% from "procedures/parts" import advance, next_centers, pragma, spare_points %}
{% from "procedures/pruning" import begin_pruning, recompress, end_pruning %}
{% import "conditions" as conditions %}
{% set prunes = true %}
{% set now, newline, unforced = "clock_timestamp() AT TIME ZONE 'UTC'", "chr(10)", "force IS NOT TRUE" %}
{% set unfrozen, as_of = "frozen IS NOT TRUE", "as_of" %}
{# A view can hold no variable, so the argument as_of reaches the source's query as a setting. #}
{% set given_day = "(SELECT NULLIF(current_setting('kmeans_sql.as_of'), '')::date)" %}
{% set arguments = "force boolean DEFAULT false, frozen boolean DEFAULT false, as_of date DEFAULT NULL" %}
{% set center, label, axis = "v_centers[{id}][{axis}]", "v_labels[{id}]", "v_{name}[{axis}]" %}
{% set role, earlier_role = "v_role", "(v_layout #>> '{context,limited_role}')" %}

{% macro variable(name) %}v_{{ name }}{% endmacro %}

{% macro temporary(name) %}pg_temp.kmeans_refresh_{{ name }}{% endmacro %}

{% macro let(name, value) %}v_{{ name }} := {{ value }};{% endmacro %}

{% macro read(names, select) %}
{{ select }}
INTO v_{{ names | join(", v_") }};
{%- endmacro %}

{% macro keep(name, select, own_types=none) %}
CREATE TEMPORARY TABLE {{ temporary(name) }} AS
{{ select }};
{{ describe_table(name, own_types) }}
{%- endmacro %}

{% macro describe_table(name, own_types=none) %}
{% set columns %}
{% if own_types or name in ("view", "source") %}
{% for column, type in (own_types or types).items() %}{{ ", " if not loop.first }}{{ column | quote }} {{ type }}{% endfor %}
{% elif name == "scored" %}
{% for column, alias in scored.items() %}{{ alias | quote }} {{ types[column] }}, {% endfor %}cluster_id integer, cluster_label text, distance float8
{% elif name == "points" %}
{{ "w float8, " if weighted }}{{ xs | join(" float8, ") }} float8
{% elif name == "changes" %}
{% for column in key %}key{{ loop.index }} {{ types[column] }}, {% endfor %}from_cluster_id integer, to_cluster_id integer
{% else %}
{{ {
    "stored": "dimension integer, shift float8, scale float8, mean float8, deviation float8, fill float8",
    "spreads": "dimension integer, all_rows bigint, whole_rows bigint, point_rows bigint, lightest float8, total float8, weight float8, low float8, high float8, mean float8, deviation float8, cancels integer",
    "axes": "dimension integer, shift float8, scale float8, mean float8, deviation float8, fill float8, changed integer",
    "start": "cluster_id integer, dimension integer, earlier float8",
    "attracted": "cluster_id integer, weight float8",
    "updated": "cluster_id integer, dimension integer, earlier float8, coordinate float8",
    "shifts": "cluster_id integer, dimension integer, earlier float8, coordinate float8",
    "labels": "cluster_id integer, label text",
    "sizes": "cluster_id integer, row_count bigint, weight float8, sse float8",
    "turnover": "cluster_id integer, gone_rows bigint, new_rows bigint",
    "typical": "place integer, name text, earlier_rows bigint, earlier_nonzero bigint, earlier_size float8, nonzero bigint, size float8",
}[name] }}
{% endif %}
{% endset %}
{{ pragma(temporary(name), [columns | trim]) }}
{%- endmacro %}

{% macro when(condition) %}
IF {{ condition }} THEN
    {{ indented(caller() | trim) }}
END IF;
{% endmacro %}

{# The handler records the status that goes with the SQLSTATE. #}
{% macro fail(status, message) %}
RAISE {{ "SQLSTATE 'KM004'" if status == "refused" else "data_exception" }} USING MESSAGE = {{ message }};
{%- endmacro %}

{# A value that does not fit fails its own test. #}
{% macro fail_if_misfit(condition, message) %}
BEGIN
    IF {{ condition }} THEN
        RAISE data_exception;
    END IF;
EXCEPTION WHEN data_exception THEN
    {{ fail("failed", message) }}
END;
{%- endmacro %}

{% macro holds(condition, output) %}{{ conditions.holds(condition, "to_regclass(" ~ output.sql | literal ~ ")") }}{% endmacro %}

{% macro is_referenced(output) %}{{ holds(conditions.is_referenced(), output) }}{% endmacro %}

{% macro count_written() %}GET DIAGNOSTICS v_written = ROW_COUNT;{% endmacro %}

{% macro prepare_change(output) %}
IF {{ holds(conditions.lacks_identity(), output) }} THEN
    ALTER TABLE {{ output.sql }} REPLICA IDENTITY FULL;
END IF;
{% endmacro %}

{% macro identify_rows(output, if_unique="") %}
IF {{ if_unique ~ " AND " if if_unique }}{{ holds(conditions.lacks_key(), output) }} THEN
    ALTER TABLE {{ output.sql }} ADD PRIMARY KEY ({{ output.key | map("quote") | join(", ") }});
END IF;
{% endmacro %}

{% macro grant_like(output, other) %}
{% set table, spelled = "to_regclass(" ~ output.sql | literal ~ ")", output.sql %}
{% set like = "to_regclass(" ~ other.sql | literal ~ ")" %}
{% set grants %}{% with origin = like %}{% include "grants" %}{% endwith %}{% endset %}
DECLARE
    v_grant record;
BEGIN
    FOR v_grant IN
        {{ indented(grants | trim, 8) }}
    LOOP
        IF NOT v_grant.withheld THEN
            EXECUTE v_grant.statement;
        END IF;
    END LOOP;
END;
{% endmacro %}

{% macro centers() %}
(SELECT cluster{% for x in xs %}, v_centers[cluster][{{ loop.index }}] AS {{ x }}{% endfor %} FROM generate_series(1, {{ k }}) AS cluster)
{%- endmacro %}

{# What the latest pass found: each cluster's weight, which is NULL if it had none, and next centre. #}
{% macro means() %}
(SELECT cluster, v_weights[cluster] AS weight{% for x in xs %}, v_next[cluster][{{ loop.index }}] AS {{ x }}{% endfor %} FROM generate_series(1, {{ k }}) AS cluster)
{%- endmacro %}

{% macro load_axes(table, values) %}
{% for name, value in values.items() %}
v_{{ name }} := ARRAY(SELECT {{ value }} FROM {{ temporary(table) }} ORDER BY dimension);{{ "\n" if not loop.last }}
{%- endfor %}
{% endmacro %}

{% macro load_labels() %}
v_labels := ARRAY(SELECT label FROM {{ temporary("labels") }} ORDER BY array_position(ARRAY[{{ ids | join(", ") }}], cluster_id));
{%- endmacro %}

{% macro stored_figure(feature, axis, name) %}(v_features #>> '{{ "{%d,axes,%d,%s}" % (feature, axis, name) }}')::float8{% endmacro %}

{% macro is_named(cluster) %}v_layout -> 'named' @> to_jsonb({{ cluster }}){% endmacro %}

{% macro json_number(value) %}{{ value }}::text{% endmacro %}

{% macro day(moment) %}to_char({{ moment }}, 'YYYY-MM-DD'){% endmacro %}

{% macro joined(value, separator, order) %}string_agg({{ value }}, {{ separator | literal }} ORDER BY {{ order }}){% endmacro %}

{% macro load_centers(stored) %}
SELECT array_agg(ARRAY[{{ xs | join(", ") }}] ORDER BY cluster) INTO v_centers
FROM (
    {{ indented(stored) }}
) AS stored;
{%- endmacro %}

{# `first_pass` follows the first update, and may set v_converged. #}
{% macro iterate(too_few, first_pass) %}
{% if fit.compress %}
{{ begin_pruning(temporary("fold"), temporary("points"), "w" if weighted else 1.0 | literal, xs) }}
-- A night moves the centres little, so the rows are folded before the first pass.
v_previous := v_centers;
{% endif %}
LOOP
{% if fit.compress %}
{% set make = "CREATE TEMPORARY TABLE " ~ temporary("fold_next") ~ " AS\n" ~ fit.compress ~ ";" %}
    {{ indented(recompress(temporary("fold"), indented(make, 8), k, xs)) }}

{% endif %}
{% set update = indented(next_centers(indented(fit.means), xs, weights=true)) %}
{% set farthest = indented(spare_points(indented(fit.farthest), xs), 8) %}
    {{ indented(advance("\n    " ~ update ~ "\n", "\n        " ~ farthest ~ "\n    ", k, weights=true)) }}
    IF v_empty <> '{}' THEN
        {{ too_few }}
    END IF;
    v_iterations := v_iterations + 1;
    v_converged := (v_iterations > 1 AND v_next = v_centers)::integer;
    IF v_iterations = 1 THEN
        {{ indented(first_pass, 8) }}
    END IF;
    EXIT WHEN v_converged = 1 OR v_iterations > {{ limits.max_iter }};
    v_centers := v_next;
END LOOP;
{{- "\n" ~ end_pruning(temporary("fold")) if fit.compress }}
{%- endmacro %}

{% macro is_missing(table) %}to_regclass({{ table | literal }}) IS NULL{% endmacro %}

{% macro create(table, select) %}
CREATE TABLE {{ table }} AS
{{ select }};
{%- endmacro %}
