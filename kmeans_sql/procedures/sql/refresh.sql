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
{% for condition, reason in fit.checks %}
{{ fail_if_any(t("source") ~ " AS source WHERE " ~ condition, "failed", reason) -}}
{% endfor %}
{% for column, misfit in narrower %}
{{ p.fail_if_misfit("EXISTS (SELECT 1 FROM " ~ t("source") ~ " AS source WHERE " ~ misfit ~ ")", (column ~ errors.outgrown) | literal) }}
{% endfor %}

{% include "procedures/refresh_fit" %}


{% include "procedures/refresh_gates" %}


{% include "procedures/refresh_publish" %}

-- name: procedures/refresh_fit
{# From the copy of the source to each row's cluster. See `procedures/refresh_steps`. #}
-- Today's scaling, from each column's spread and the stored scaling.
{% set rows = [] %}
{% for feature, axis, _ in json_places %}
{% set row = [loop.index] %}
{% for figure in ["shift", "scale", "mean", "deviation", "fill"] %}{{ row.append(p.stored_figure(feature, axis, figure)) or "" }}{% endfor %}
{{- rows.append(row) or "" -}}
{% endfor %}
{{ p.keep("stored", "SELECT * FROM " ~ sql.inline_table(rows, "stored", ["dimension", "shift", "scale", "mean", "deviation", "fill"])) }}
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
{{ p.keep("axes", fit.scaling) }}
{{ p.load_axes("axes", {"shift": "shift", "factor": "1 / scale", "fill": "fill"} if filled else {"shift": "shift", "factor": "1 / scale"}) }}
{{ p.read(["changed"], "SELECT MAX(changed) AS changed FROM " ~ t("axes") ~ " AS axes") }}

-- The rows as points, and the stored centres at the same places in today's units.
{{ p.keep("points", fit.points) }}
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

-- Lloyd's iterations. Rows are summed in the same order each time, so the centres repeat exactly
-- once no row moves.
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
{{ p.keep("attracted", weights) }}
{% call p.when(v("changed") ~ " = 0") %}
{{ p.keep("updated", beside_start(p.means())) }}
{% set moved %}{% with shifts = t("updated") %}{% include "moved_centers" %}{% endwith %}{% endset %}
{{ p.read(["moved_centers"], tidy(moved)) }}
{{ p.let("converged", "CASE WHEN " ~ v("moved_centers") ~ " = 0 THEN 1 ELSE 0 END") }}
DROP TABLE {{ t("updated") }};
{% endcall %}
{% endset %}
{{ p.iterate(centers, p.fail("refused", errors.too_few | literal), first_pass | trim) }}
{{ p.keep("shifts", beside_start(p.centers())) }}

{% if generated_names %}
-- The segments' names follow their centres, unless the user gave them.
{% set labels = "(SELECT cluster_id, label, CASE WHEN " ~ p.is_named("cluster_id") ~ " THEN 1 ELSE 0 END AS given FROM " ~ book("clusters") ~ " WHERE " ~ mine ~ ")" %}
{% set named %}{% with centers = t("shifts"), axes = t("axes") %}{% include "rfm/names" %}{% endwith %}{% endset %}
{{ p.keep("labels", named | trim) }}
{% else %}
{{ p.keep("labels", "SELECT cluster_id, label FROM " ~ book("clusters") ~ " WHERE " ~ mine) }}
{% endif %}

-- Each row with its cluster. Those must be the clusters that the fit found.
{{ p.load_labels() }}
{{ p.keep("scored", fit.scored) }}
{{ p.keep("sizes", fit.sizes) }}
{{ fail_if_any(
    "(" ~ weights ~ ") AS fitted LEFT JOIN " ~ t("sizes") ~ " AS sizes ON sizes.cluster_id = fitted.cluster_id"
    ~ "\n    WHERE ABS(COALESCE(sizes.weight, 0) - COALESCE(fitted.weight, 0)) > 1e-9 * COALESCE(fitted.weight, 0)",
    "failed", errors.unfitted) -}}
{{ p.read(["rows", "skipped", "sse"], "SELECT
    SUM(CASE WHEN cluster_id IS NOT NULL THEN row_count END),
    SUM(CASE WHEN cluster_id IS NULL THEN row_count ELSE 0 END),
    SUM(sse)
FROM " ~ t("sizes") ~ " AS sizes") }}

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
    JOIN {{ t("attracted") }} AS attracted ON attracted.cluster_id = stored.cluster_id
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
{% set counts = ["earlier_rows", "rows", "skipped", "changed", "moved_centers", "moved", "new", "gone"] + (["repeated_before", "repeated_after"] if moves else []) %}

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
{# Marks the model as in use, and gives it a table of moves if it needs one and has none. #}
{% import "procedures/refresh_parts" as p with context %}
UPDATE {{ book("models") }} SET in_use = 1 WHERE model = {{ model | literal }};
{% if upgrade %}
UPDATE {{ book("models") }} SET revision = {{ revision | literal }}, layout = {{ upgrade.layout | literal }}
WHERE model = {{ model | literal }} AND revision = {{ upgrade.revision | literal }};
{% endif %}
{% if moves %}
{% set table = outputs.moves %}
{% call p.when(p.is_missing(table.sql)) %}
{{ p.create(table.sql, moves.none) }}
{{ p.grant_like(table, outputs.clusters) }}DELETE FROM {{ book("tables") }} WHERE table_schema = '' AND table_name = {{ table.name | literal }};
INSERT INTO {{ book("tables") }} (table_schema, table_name, model, table_role, column_names)
VALUES ('', {{ table.name | literal }}, {{ model | literal }}, 'moves', {{ moves.column_names | literal }});
{% endcall %}
{% endif %}
