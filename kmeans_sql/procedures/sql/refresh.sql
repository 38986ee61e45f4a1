-- name: procedures/refresh_steps
{# A refresh from its copy of the source on, as `commands/refresh.py` does it. The dialect's
   `procedures/refresh_parts` supplies the control flow and the loop. #}
{% import "procedures/refresh_parts" as p with context %}
{% set v, t = p.variable, p.temporary %}
{% set mine = "model = " ~ model | literal %}
{% macro fail_if_any(rows, status, message) %}
{% call p.when("EXISTS (SELECT 1 FROM " ~ rows ~ ")") %}
{{ p.fail(status, message | literal) }}
{% endcall %}
{% endmacro %}
-- The next version, and its business date.
{{ p.read(["version"], "SELECT MAX(version) + 1 AS version FROM " ~ book("versions") ~ " WHERE " ~ mine) }}
{{ p.let("day", "COALESCE(" ~ p.as_of ~ ", CAST(" ~ p.now ~ " AS DATE))") }}
{{ p.let("dated", "CASE WHEN " ~ p.as_of ~ " IS NULL THEN 0 ELSE 1 END") }}
{% call p.when(v("day") ~ " > CAST(" ~ p.now ~ " AS DATE)") %}
{{ p.fail("failed", errors.future | literal) }}
{% endcall %}
{{ fail_if_any(book("versions") ~ " WHERE " ~ mine ~ " AND as_of_given = 1 AND as_of > " ~ v("day"), "failed", errors.backdated) }}
{% for condition, reason in fit.checks %}
{{ fail_if_any(t("source") ~ " AS source WHERE " ~ condition, "failed", reason) -}}
{% endfor %}
{% for column, misfit in narrower %}
{{ p.fail_if_misfit("EXISTS (SELECT 1 FROM " ~ t("source") ~ " AS source WHERE " ~ misfit ~ ")", (column ~ errors.outgrown) | literal) }}
{% endfor %}

{% include "procedures/refresh_fit" %}


{% include "procedures/refresh_gates" %}


{% include "procedures/refresh_publish" %}


{% include "procedures/refresh_store" %}

-- name: procedures/refresh_fit
{# From the copy of the source to each row's cluster. See `procedures/refresh_steps`. #}
-- The stored scaling. Unless the model is frozen, each column's spread then gives today's.
{% set rows = [] %}
{% for feature, axis, _ in json_places %}
{% set row = [loop.index] %}
{% for figure in ["shift", "scale", "mean", "deviation", "fill"] %}{{ row.append(p.stored_figure(feature, axis, figure)) or "" }}{% endfor %}
{{- rows.append(row) or "" -}}
{% endfor %}
{{ p.keep("stored", "SELECT * FROM " ~ sql.inline_table(rows, "stored", ["dimension", "shift", "scale", "mean", "deviation", "fill"])) }}
{{ p.keep("axes", "SELECT dimension, shift, scale, mean, deviation, fill, 0 AS changed FROM " ~ t("stored") ~ " AS stored") }}
{% call p.when(p.unfrozen) %}
{{ p.keep("spreads", fit.statistics) }}
{{ fail_if_any(t("spreads") ~ " AS spreads WHERE point_rows = 0", "refused", errors.too_few) -}}
{% if filled %}
{{ fail_if_any(t("spreads") ~ " AS spreads WHERE low IS NULL", "failed", errors.no_values) -}}
{% endif %}
-- Sums of squares cancel far from zero, so then the spread is measured again from the means.
{% call p.when("EXISTS (SELECT 1 FROM " ~ t("spreads") ~ " AS spreads WHERE cancels = 1)") %}
{{ p.load_axes("spreads", {"shift": "COALESCE(NULLIF(mean, 0), " ~ tiny | literal ~ ")"}) }}
DELETE FROM {{ t("spreads") }};
INSERT INTO {{ t("spreads") }}
{{ fit.recount }};
{% endcall %}
{% if filled %}
{{ p.load_axes("spreads", {"fill": "mean"}) }}
{% endif %}
DELETE FROM {{ t("axes") }};
INSERT INTO {{ t("axes") }}
{{ fit.scaling }};
DROP TABLE {{ t("spreads") }};
{% endcall %}
{{ p.load_axes("axes", {"shift": "shift", "factor": "1 / scale", "fill": "fill"} if filled else {"shift": "shift", "factor": "1 / scale"}) }}
{{ p.read(["changed"], "SELECT MAX(changed) AS changed FROM " ~ t("axes") ~ " AS axes") }}

-- The stored centres, at the same places in today's units.
{% set start %}
SELECT
    cluster_id, dimension,
{% if angles %}
    CASE WHEN changed = 0 THEN earlier ELSE earlier / COALESCE(NULLIF(SQRT(SUM(earlier * earlier) OVER (PARTITION BY cluster_id)), 0), 1) END AS earlier
{% else %}
    earlier
{% endif %}
FROM (
    SELECT
        cluster_id, centers.dimension, changed,
        CASE
            WHEN axes.shift = stored.shift AND axes.scale = stored.scale THEN coordinate
            ELSE (coordinate * stored.scale + stored.shift - axes.shift) * (1 / axes.scale)
        END AS earlier
    FROM {{ book("centers") }} AS centers
    JOIN {{ t("stored") }} AS stored ON stored.dimension = centers.dimension
    JOIN {{ t("axes") }} AS axes ON axes.dimension = centers.dimension
    WHERE centers.{{ mine }}
) AS moved
{%- endset %}
{{ p.keep("start", start) }}
{% set centers %}
SELECT tie_order AS cluster{% for x in xs %}, MAX(CASE dimension WHEN {{ loop.index }} THEN earlier END) AS {{ x }}{% endfor %}

FROM {{ book("clusters") }} AS clusters
JOIN {{ t("start") }} AS begun ON begun.cluster_id = clusters.cluster_id
WHERE clusters.{{ mine }}
GROUP BY tie_order
{%- endset %}
{% macro beside_start(centers) %}
SELECT begun.cluster_id, dimension, earlier, {{ sql.pick("dimension", xs) }} AS coordinate
FROM {{ t("start") }} AS begun
JOIN {{ centers }} AS centers ON begun.cluster_id = {{ sql.pick("centers.cluster", ids) }}
{%- endmacro %}
{% set weights = "SELECT " ~ sql.pick("cluster", ids) ~ " AS cluster_id, weight FROM " ~ p.means() ~ " AS means" %}
{% set first_pass %}
-- What each stored centre attracts. On unchanged rows, the centres stay as they are.
INSERT INTO {{ t("attracted") }}
{{ weights }};
{% call p.when(v("changed") ~ " = 0") %}
{{ p.keep("updated", beside_start(p.means())) }}
{% set moved %}{% with shifts = t("updated") %}{% include "moved_centers" %}{% endwith %}{% endset %}
{{ p.read(["moved_centers"], tidy(moved)) }}
{{ p.let("converged", "CASE WHEN " ~ v("moved_centers") ~ " = 0 THEN 1 ELSE 0 END") }}
DROP TABLE {{ t("updated") }};
{% endcall %}
{% endset %}
{{ p.load_centers(centers) }}
{{ p.keep("attracted", "SELECT cluster_id, earlier AS weight FROM " ~ t("start") ~ " AS begun WHERE 1 = 0") }}
{{ p.let("converged", "1") }}

-- Lloyd's iterations. Rows are summed in the same order each time, so the centres repeat exactly
-- once no row moves.
{% call p.when(p.unfrozen) %}
{{ p.keep("points", fit.points) }}
{{ p.iterate(p.fail("refused", errors.too_few | literal), first_pass | trim) }}
DROP TABLE {{ t("points") }};
{% endcall %}
{{ p.keep("shifts", beside_start(p.centers())) }}

{% if generated_names %}
-- The segments' names follow their centres, unless the user gave them.
{% set labels = "(SELECT cluster_id, label, CASE WHEN NOT (" ~ p.unfrozen ~ ") OR " ~ p.is_named("cluster_id") ~ " THEN 1 ELSE 0 END AS given FROM " ~ book("clusters") ~ " WHERE " ~ mine ~ ")" %}
{% set named %}{% with centers = t("shifts"), axes = t("axes") %}{% include "rfm/names" %}{% endwith %}{% endset %}
{{ p.keep("labels", named | trim) }}
{% else %}
{{ p.keep("labels", "SELECT cluster_id, label FROM " ~ book("clusters") ~ " WHERE " ~ mine) }}
{% endif %}

-- Each row with its cluster. Those must be the clusters that the fit found.
{{ p.load_labels() }}
{{ p.keep("scored", fit.scored) }}
{{ p.keep("sizes", fit.sizes) }}
{% call p.when(p.unfrozen) %}
{{ fail_if_any(
    "(" ~ weights ~ ") AS fitted LEFT JOIN " ~ t("sizes") ~ " AS sizes ON sizes.cluster_id = fitted.cluster_id"
    ~ "\n    WHERE ABS(COALESCE(sizes.weight, 0) - COALESCE(fitted.weight, 0)) > 1e-9 * COALESCE(fitted.weight, 0)",
    "failed", errors.unfitted) -}}
{% endcall %}
{% call p.when("NOT (" ~ p.unfrozen ~ ")") %}
INSERT INTO {{ t("attracted") }}
SELECT cluster_id, row_count FROM {{ t("sizes") }} WHERE cluster_id IS NOT NULL;
{% endcall %}
{{ p.read(["rows", "skipped", "sse"], "SELECT
    SUM(CASE WHEN cluster_id IS NOT NULL THEN row_count END),
    SUM(CASE WHEN cluster_id IS NULL THEN row_count ELSE 0 END),
    SUM(sse)
FROM " ~ t("sizes") ~ " AS sizes") }}
{% call p.when(v("rows") ~ " IS NULL") %}
{{ p.fail("refused", errors.too_few | literal) }}
{% endcall %}

-- name: procedures/refresh_gates
{# From each row's cluster to the refusal, if there is one. See `procedures/refresh_steps`. #}
{% if moves %}
-- Who moved, who is new and who is gone, if the key is unique both times.
{{ p.read(["repeated_before"], moves.repeated_before) }}
{{ p.read(["repeated_after"], moves.repeated_after) }}
{{ p.keep("turnover", "SELECT cluster_id, row_count AS gone_rows, row_count AS new_rows FROM " ~ t("sizes") ~ " AS sizes WHERE 1 = 0") }}
{% call p.when(v("repeated_before") ~ " = 0 AND " ~ v("repeated_after") ~ " = 0") %}
{{ p.keep("changes", moves.changes) }}
{{ p.read(["moved", "new", "gone"], moves.counts) }}
INSERT INTO {{ t("turnover") }}
{% with changes = t("changes") %}{% include "gates/turnover" %}{% endwith %};
{% endcall %}

{% endif %}
-- The gates, which compare with the last published result.
{% set clusters %}
(
    SELECT stored.cluster_id, stored.label, COALESCE(sizes.row_count, 0) AS row_count, published.row_count AS held, attracted.weight AS attracted
    FROM {{ book("clusters") }} AS stored
    LEFT JOIN {{ t("attracted") }} AS attracted ON attracted.cluster_id = stored.cluster_id
    LEFT JOIN {{ t("sizes") }} AS sizes ON sizes.cluster_id = stored.cluster_id
    LEFT JOIN {{ outputs.centroids.rows }} AS published ON published.cluster_id = stored.cluster_id
    WHERE stored.{{ mine }}
)
{%- endset %}
{% set run = {"key_lost": v("repeated_before") ~ " = 0 AND " ~ v("repeated_after") ~ " > 0", "role": p.role, "earlier_role": p.earlier_role} %}
{% for name in ["rows", "earlier_rows", "iterations", "converged", "moved", "new", "gone"] %}{{ run.update({name: v(name)}) or "" }}{% endfor %}
{% set refusal %}{% with columns = fit.typical and t("typical"), turnover = moves and t("turnover"), shifts = t("shifts") %}{% include "gates/refusal" %}{% endwith %}{% endset %}
{% call p.when(p.unforced) %}
{% if moves and limits.max_moved is not none and limits.max_moved < 1 %}
{% call p.when(v("repeated_before") ~ " > 0 AND " ~ v("repeated_after") ~ " > 0") %}
{{ p.fail("failed", errors.keyless | literal) }}
{% endcall %}
{% endif %}
{% if fit.typical %}
{{ p.keep("typical", fit.typical) }}
{% endif %}
{{ p.read(["message"], "SELECT " ~ p.joined("reason", "; ", "place") ~ " AS reasons\nFROM (\n    " ~ indented(tidy(refusal | trim)) ~ "\n) AS refusal") }}
{% call p.when(v("message") ~ " IS NOT NULL") %}
{{ p.fail("refused", "CONCAT(" ~ [errors.refused | literal, v("message"), errors.published_on | literal, p.day(v("seen")), "'. Check the source. If the change is real, pass the argument force once.'"] | join(", ") ~ ")") }}
{% endcall %}
{% if fit.typical %}
DROP TABLE {{ t("typical") }};
{% endif %}
{% endcall %}

-- name: procedures/refresh_lists
{# What both dialects' refresh declares and checks. #}
{% set counts = ["earlier_rows", "rows", "skipped", "changed", "moved_centers", "moved", "new", "gone", "version", "dated", "fitted_in", "in_place", "written", "pruned"] + (["repeated_before", "repeated_after"] if moves else []) %}

{# Each table that is written: its name, its qualified name, its number of columns and whether it
   is partitioned. #}
{% macro owned() %}
{% set rows = [] %}
{% for output in outputs.values() %}{{ rows.append([output.name, output.sql, output.columns | length, output.is_partitioned] | map("literal") | list) or "" }}{% endfor %}
{{ sql.inline_table(rows, "outputs", ["name", "relation", "width", "partitioned"]) }}
{%- endmacro %}

{# The type that each of some columns had when the procedure was compiled. #}
{% macro compiled(types) %}
{% set rows = [] %}
{% for pair in types.items() %}{{ rows.append(pair | map("literal") | list) or "" }}{% endfor %}
{{ sql.inline_table(rows, "compiled", ["name", "type"]) }}
{%- endmacro %}

-- name: procedures/adopt
{# Marks the model as in use, and gives it tables of moves and history if it needs and lacks them. #}
{% import "procedures/refresh_parts" as p with context %}
UPDATE {{ book("models") }} SET in_use = 1 WHERE model = {{ model | literal }};
{% for role in ["moves", "history"] if moves %}
{% set table = outputs[role] %}
{% call p.when(p.is_missing(table.sql)) %}
{{ p.create(table.sql, moves.none) }}
{{ p.grant_like(table, outputs.clusters) }}DELETE FROM {{ book("tables") }} WHERE table_schema = '' AND table_name = {{ table.name | literal }};
INSERT INTO {{ book("tables") }} (table_schema, table_name, model, table_role, column_names)
VALUES ('', {{ table.name | literal }}, {{ model | literal }}, '{{ role }}', {{ table.column_names | literal }});
{% endcall %}
{% endfor %}
