{# From the copy of the source to each row's cluster. See refresh_steps.sql. #}
-- Today's scaling, from each column's spread and the stored scaling.
{% set rows = [] %}
{% for feature, axis, _ in json_places %}
{% set row = [loop.index] %}
{% for figure in ["shift", "scale", "mean", "deviation", "fill"] %}{{ row.append(p.stored_figure(feature, axis, figure)) or "" }}{% endfor %}
{{- rows.append(row) or "" -}}
{% endfor %}
{{ p.keep("stored", "SELECT * FROM " ~ sql.inline_table(rows, "stored", ["dimension", "shift", "scale", "mean", "deviation", "fill"])) }}
{{ p.keep("spreads", fit.census) }}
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
{% set moved %}{% with shifts = t("updated") %}{% include "moved_centers.sql" %}{% endwith %}{% endset %}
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
{% set named %}{% with centers = t("shifts"), axes = t("axes") %}{% include "rfm/names.sql" %}{% endwith %}{% endset %}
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
