-- name: procedures/refresh_publish
{# From a result that has passed the gates to the record of the run. See `procedures/refresh_steps`. #}
{% macro replace_rows(output, select) %}
{{ p.empty(output) }}
{{ fail_if_any(output.rows ~ " AS emptied", "failed", output.name ~ errors.unconfirmed) -}}
{% if select %}
INSERT INTO {{ output.sql }} ({{ output.columns | map("quote") | join(", ") }})
{{ select }};
{% endif %}
{% endmacro %}
{% macro confirm(output, count, when="", unless="") %}
{% call p.when((when and when ~ " AND ") ~ "(SELECT " ~ sql.count() ~ " FROM " ~ output.rows ~ " AS written) <> " ~ count ~ (unless and " OR " ~ unless)) %}
{{ p.fail("failed", (output.name ~ errors.unconfirmed) | literal) }}
{% endcall %}
{% endmacro %}
{% set listed = v("moved") ~ " + " ~ v("new") ~ " + " ~ v("gone") %}
-- Publish. Nothing shows until the transaction commits.
{{ p.let("now", p.now) }}
{{ replace_rows(outputs.clusters, "SELECT " ~ outputs.clusters.columns | map("quote") | join(", ") ~ " FROM " ~ t("scored")) -}}
{{ p.identify_rows(outputs.clusters, v("repeated_after") ~ " = 0") if moves -}}
{% set described %}{% with centers = t("shifts"), axes = t("axes"), sizes = t("sizes"), labels = t("labels"), now = v("now") %}{% include "procedures/centroids" %}{% endwith %}{% endset %}
{{ replace_rows(outputs.centroids, described | trim) -}}
{{ p.identify_rows(outputs.centroids) -}}
{% if moves %}
-- A refresh that changes nothing leaves the last list of moves. One that cannot tell empties it.
{% call p.when(listed ~ " > 0") %}
{{ replace_rows(outputs.moves, moves.rows) -}}
{{ p.identify_rows(outputs.moves) -}}
{% endcall %}
{% call p.when(v("moved") ~ " IS NULL") %}
{{ replace_rows(outputs.moves, "") -}}
{% endcall %}
{% endif %}

-- The tables must hold exactly what was fitted, whatever triggers or rules they have.
{{ confirm(outputs.clusters, v("rows") ~ " + " ~ v("skipped"), unless="EXISTS (
    SELECT cluster_id, " ~ sql.count() ~ " AS row_count FROM " ~ outputs.clusters.rows ~ " AS written GROUP BY cluster_id
    EXCEPT SELECT cluster_id, row_count FROM " ~ t("sizes") ~ " AS sizes
)") -}}
{{ confirm(outputs.centroids, k) -}}
{{ confirm(outputs.moves, listed, when=listed ~ " > 0") if moves }}
-- Store the model and record the run.
{% if generated_names %}
{% set renamed %}
SELECT {{ p.joined("CONCAT('Cluster ', stored.cluster_id, ' was ', stored.label, ', and is now ', labels.label, '.')", " ", "stored.cluster_id") }} AS renamed
FROM {{ book("clusters") }} AS stored
JOIN {{ t("labels") }} AS labels ON labels.cluster_id = stored.cluster_id
WHERE stored.{{ mine }} AND labels.label <> stored.label
{%- endset %}
{{ p.read(["message"], renamed) }}
UPDATE {{ book("clusters") }}
SET label = (SELECT label FROM {{ t("labels") }} AS labels WHERE labels.cluster_id = kmeans_clusters.cluster_id)
WHERE {{ mine }};
{% endif %}
{% call p.when(v("changed") ~ " = 1") %}
{% set rows = [] %}
{% for _, _, before in json_places %}{{ rows.append([loop.index, before | literal]) or "" }}{% endfor %}
{% set axis %}
CONCAT(
    CAST(opening AS {{ dialect.text_type }}), '{"shift": ', {{ p.json_number("shift") }}, ', "scale": ', {{ p.json_number("scale") }},
    ', "mean": ', {{ p.json_number("mean") }}, ', "deviation": ', {{ p.json_number("deviation") }},
    ', "fill": ', {{ p.json_number("fill") if filled else "'null'" }}, '}')
{%- endset %}
UPDATE {{ book("models") }} SET features = (
    SELECT CONCAT({{ indented(p.joined(axis, "", "axes.dimension")) }}, ']}]')
    FROM {{ t("axes") }} AS axes
    JOIN {{ indented(sql.inline_table(rows, "openings", ["dimension", "opening"])) }} ON openings.dimension = axes.dimension
)
WHERE {{ mine }};
{% endcall %}
DELETE FROM {{ book("centers") }} WHERE {{ mine }};
INSERT INTO {{ book("centers") }} (model, cluster_id, dimension, coordinate)
SELECT {{ model | literal }}, cluster_id, dimension, coordinate FROM {{ t("shifts") }};
UPDATE {{ book("models") }} SET fitted_rows = {{ v("rows") }}, fitted_at = {{ v("now") }}, in_use = 1 WHERE {{ mine }};
INSERT INTO {{ book("run_clusters") }} (run_id, cluster_id, model, row_count, sse, drift)
SELECT
    {{ v("run_id") }}, shifts.cluster_id, {{ model | literal }}, COALESCE(MAX(sizes.row_count), 0), COALESCE(MAX(sizes.sse), 0),
    SQRT(SUM({{ sql.squared_distance(["coordinate"], ["earlier"]) }}))
FROM {{ t("shifts") }} AS shifts
LEFT JOIN {{ t("sizes") }} AS sizes ON sizes.cluster_id = shifts.cluster_id
GROUP BY shifts.cluster_id;
{% if fit.unseen %}
{% set counts %}
SELECT CONCAT_WS(', ', NULL
{%- for feature in features if feature.is_text %},
    CASE WHEN unseen{{ loop.index }} > 0 THEN CONCAT(unseen{{ loop.index }}, {{ (" in " ~ feature.column) | literal }}) END
{%- endfor %})
FROM (
    {{ indented(fit.unseen) }}
) AS unseen
{%- endset %}
{{ p.read(["unseen"], counts) }}
{% endif %}
UPDATE {{ book("runs") }}
SET status = 'succeeded', finished_at = {{ p.now }}, fitted_rows = {{ v("rows") }}, skipped_rows = {{ v("skipped") }},
    iterations = {{ v("iterations") }}, converged = {{ v("converged") }}, sse = {{ v("sse") }},
    moved_rows = {{ v("moved") }}, new_rows = {{ v("new") }}, gone_rows = {{ v("gone") }},
    message = NULLIF(CONCAT_WS({{ p.newline }},
        CASE WHEN {{ v("converged") }} = 0 THEN 'Rows were still moving at --max-iter, so this is no fixed point.' END,
{% if generated_names %}
        {{ v("message") }},
{% endif %}
{% if fit.unseen %}
        CASE WHEN {{ v("unseen") }} <> '' THEN CONCAT('Values that the model has not seen: ', {{ v("unseen") }}, '.') END,
{% endif %}
        {{ "CASE WHEN " ~ v("moved") ~ " IS NULL THEN 'Moves are not listed, since the key is or was NULL or repeated.' END" if moves else "'Moves are not listed, since the source has no key.'" }}
    ), '')
WHERE run_id = {{ v("run_id") }};

-- name: procedures/centroids
{# The rows of the centroids table, as `publish/outcome.py` and `publish/describe.py` make them.
   `centers` has a row for each cluster and dimension. A cosine centre is only a direction, so it
   is described at the length of a typical row. #}
{% set rows = [] %}
{% for feature in features %}
{% set number = loop.index %}
{% for axis in feature.axes %}
{% set level = feature.levels[loop.index0] if feature.kind == "category" else none %}
{{- rows.append([rows | length + 1, number, feature.column, level] | map("literal") | list) or "" -}}
{% endfor %}
{% endfor %}
SELECT
    described.cluster_id,
    labels.label
{%- for feature in features %},
{% if feature.kind == "ordinal" %}
{% set value = "value" ~ loop.index0 %}
    CASE{% for level in feature.levels %} WHEN {{ value ~ " < " ~ (loop.index - 0.5) if not loop.last else value ~ " IS NOT NULL" }} THEN {{ level | literal }}{% endfor %} END
{%- else %}
    {{ "EXP(value%d) - 1" % loop.index0 if feature.kind == "log" else "value%d" % loop.index0 }}
{%- endif %}
{%- endfor %},
    COALESCE(sizes.row_count, 0),
    COALESCE(sizes.sse, 0),
    {{ now }},
    COALESCE(NULLIF(description, ''), 'near the average')
FROM (
    SELECT
        cluster_id,
{% for feature in features %}
        MAX(CASE feature WHEN {{ loop.index }} THEN {{ "level" if feature.kind == "category" else "value" }} END) AS value{{ loop.index0 }},
{% endfor %}
        CONCAT_WS(', '{% for place in range(1, describe.MAX_TRAITS + 1) %}, MAX(CASE place WHEN {{ place }} THEN phrase END){% endfor %}) AS description
    FROM (
        SELECT
            cluster_id, feature, level, value,
            CASE
                WHEN strength < {{ describe.REMARKABLE }} THEN NULL
                WHEN level IS NOT NULL THEN CONCAT(name, ' = ', level)
                ELSE CONCAT(CASE WHEN strength < 1 THEN 'fairly ' END, CASE WHEN excess > 0 THEN 'high ' ELSE 'low ' END, name)
            END AS phrase,
            ROW_NUMBER() OVER (PARTITION BY cluster_id ORDER BY FLOOR(strength * 1e9 + 0.5) DESC, feature) AS place
        FROM (
            SELECT
                cluster_id, feature, name, level, excess, value,
                COALESCE(CASE WHEN level IS NULL THEN ABS(excess) ELSE excess END / NULLIF(deviation, 0), 0) AS strength,
                ROW_NUMBER() OVER (PARTITION BY cluster_id, feature ORDER BY FLOOR(value * 1e9 + 0.5) DESC, dimension) AS commonest
            FROM (
                SELECT
                    cluster_id, axes.dimension, feature, name, CAST(level AS {{ dialect.text_type }}) AS level, deviation,
                    {{ "stretch * " if angles }}coordinate * scale + shift - mean AS excess,
                    CASE WHEN ABS(coordinate * scale + shift) > {{ tiny | literal }} THEN coordinate * scale + shift ELSE 0 END AS value
                FROM {{ centers }} AS centers
                JOIN {{ axes }} AS axes ON axes.dimension = centers.dimension
                JOIN {{ indented(sql.inline_table(rows, "meanings", ["dimension", "feature", "name", "level"]), 16) }}
                    ON meanings.dimension = centers.dimension
{% if angles %}
                CROSS JOIN (
                    SELECT SQRT(SUM(((mean - shift) * (mean - shift) + deviation * deviation) / scale / scale)) AS stretch
                    FROM {{ axes }} AS axes
                ) AS typical
{% endif %}
            ) AS unscaled
        ) AS measured
        WHERE commonest = 1
    ) AS traits
    GROUP BY cluster_id
) AS described
JOIN {{ labels }} AS labels ON labels.cluster_id = described.cluster_id
LEFT JOIN {{ sizes }} AS sizes ON sizes.cluster_id = described.cluster_id
