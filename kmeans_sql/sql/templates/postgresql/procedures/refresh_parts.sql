{# The PL/pgSQL of `refresh_steps.sql`. #}
{% from "procedures/parts.sql" import advance, next_centers, pragma, spare_points %}
{% from "procedures/folds.sql" import begin_folds, refold, end_folds %}
{% set folds = true %}
{% set now, newline, unforced = "clock_timestamp() AT TIME ZONE 'UTC'", "chr(10)", "force IS NOT TRUE" %}
{% set center, label = "v_centers[{id}][{axis}]", "v_labels[{id}]" %}

{% macro variable(name) %}v_{{ name }}{% endmacro %}

{% macro temporary(name) %}pg_temp.kmeans_refresh_{{ name }}{% endmacro %}

{% macro let(name, value) %}v_{{ name }} := {{ value }};{% endmacro %}

{% macro read(names, select) %}
{{ select }}
INTO v_{{ names | join(", v_") }};
{%- endmacro %}

{% macro keep(name, select) %}
CREATE TEMPORARY TABLE {{ temporary(name) }} AS
{{ select }};
{{ describe_table(name) }}
{%- endmacro %}

{% macro describe_table(name) %}
{% set columns %}
{% if name == "source" %}
{% for column, type in types.items() %}{{ ", " if not loop.first }}{{ column | quote }} {{ type }}{% endfor %}
{% elif name == "scored" %}
{% for column, alias in scored.items() %}{{ alias | quote }} {{ types[column] }}, {% endfor %}cluster_id integer, cluster_label text, distance float8
{% elif name == "points" %}
{{ "w float8, " if weighted }}{{ xs | join(" float8, ") }} float8
{% elif name == "shifts" %}
cluster_id integer, dimension integer, earlier float8, coordinate float8
{% elif name == "sizes" %}
cluster_id integer, row_count bigint, sse float8
{% else %}
{% for column in key %}key{{ loop.index }} {{ types[column] }}, {% endfor %}from_cluster_id integer, to_cluster_id integer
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

{# TRUNCATE would show an older snapshot no rows. #}
{% macro empty(table) %}DELETE FROM {{ table }};{% endmacro %}

{% macro centers() %}
(SELECT cluster{% for x in xs %}, v_centers[cluster][{{ loop.index }}] AS {{ x }}{% endfor %} FROM generate_series(1, {{ k }}) AS cluster)
{%- endmacro %}

{% macro load_labels() %}
v_labels := ARRAY(SELECT label FROM {{ book("clusters") }} WHERE model = {{ model | literal }} ORDER BY tie_order);
{%- endmacro %}

{% macro iterate(stored, too_few) %}
SELECT array_agg(ARRAY[{{ xs | join(", ") }}] ORDER BY cluster) INTO v_centers
FROM (
    {{ indented(stored) }}
) AS stored;
{% if fit.fold %}
{{ begin_folds(temporary("fold"), temporary("points"), "w" if weighted else 1.0 | literal, xs) }}
-- A night moves the centres little, so the rows are folded before the first pass.
v_previous := v_centers;
{% endif %}
LOOP
{% if fit.fold %}
{% set make = "CREATE TEMPORARY TABLE " ~ temporary("fold_next") ~ " AS\n" ~ fit.fold ~ ";" %}
    {{ indented(refold(temporary("fold"), indented(make, 8), k, xs)) }}

{% endif %}
{% set update = indented(next_centers(indented(fit.means), xs)) %}
{% set farthest = indented(spare_points(indented(fit.farthest), xs), 8) %}
    {{ indented(advance("\n    " ~ update ~ "\n", "\n        " ~ farthest ~ "\n    ", k)) }}
    IF v_empty <> '{}' THEN
        {{ too_few }}
    END IF;
    v_iterations := v_iterations + 1;
    v_converged := (v_iterations > 1 AND v_next = v_centers)::integer;
    EXIT WHEN v_converged = 1 OR v_iterations > {{ limits.max_iter }};
    v_centers := v_next;
END LOOP;
{{- "\n" ~ end_folds(temporary("fold")) if fit.fold }}
{%- endmacro %}

{% macro is_missing(table) %}to_regclass({{ table | literal }}) IS NULL{% endmacro %}

{% macro create(table, select) %}
CREATE TABLE {{ table }} AS
{{ select }};
{%- endmacro %}
