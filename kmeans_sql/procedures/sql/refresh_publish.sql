-- name: procedures/refresh_publish
{# From a result that has passed the gates to its tables. See `procedures/refresh_steps`. #}
{% macro replace_rows(output, select) %}
{{ p.prepare_change(output) -}}
DELETE FROM {{ output.rows }}{{ sql.whole_table() }};
{{ fail_if_any(output.rows ~ " AS emptied", "failed", output.name ~ errors.unconfirmed) -}}
{% if select %}
INSERT INTO {{ output.sql }} ({{ output.columns | map("quote") | join(", ") }})
{{ select }};
{% endif %}
{% endmacro %}
{# Runs a statement that must change so many rows. #}
{% macro counted(output, statement, count) %}
{{ statement }};
{{ p.count_written() }}
{% call p.when(v("written") ~ " <> " ~ count) %}
{{ p.fail("failed", (output.name ~ errors.unconfirmed) | literal) }}
{% endcall %}
{% endmacro %}
{# Gives a table the rows of a temporary one: only those that differ, if that is few or matters. #}
{% macro publish(role, fresh, if_comparable="") %}
{% set output = outputs[role] %}
{% set all_rows = replace_rows(output, "SELECT " ~ output.columns | map("quote") | join(", ") ~ " FROM " ~ t(fresh)) %}
{% if role in deltas %}
{% set delta = t(role ~ "_delta") %}
{{ p.let("in_place", "CASE WHEN " ~ if_comparable ~ "(" ~ v("fitted_in") ~ " < " ~ v("version") ~ " OR " ~ p.is_referenced(output) ~ ") THEN 1 ELSE 0 END") }}
{% call p.when(v("in_place") ~ " = 1") %}
{{ p.keep(role ~ "_delta", deltas[role].rows, deltas[role].types) }}
{{ p.prepare_change(output) -}}
{% for kind, statement in deltas[role].apply.items() %}
{% call p.when("EXISTS (SELECT 1 FROM " ~ delta ~ " AS delta WHERE kind = '" ~ kind ~ "')") %}
{{ counted(output, statement, "(SELECT " ~ sql.count() ~ " FROM " ~ delta ~ " AS delta WHERE kind = '" ~ kind ~ "')") -}}
{% endcall %}
{% endfor %}
DROP TABLE {{ delta }};
{% endcall %}
{% call p.when(v("in_place") ~ " = 0") %}
{{ all_rows -}}
{% endcall %}
{% else %}
{{ all_rows -}}
{% endif %}
{% endmacro %}
{% macro confirm(output, count, when="", unless="") %}
{% call p.when((when and when ~ " AND ") ~ "(SELECT " ~ sql.count() ~ " FROM " ~ output.rows ~ " AS written) <> " ~ count ~ (unless and " OR " ~ unless)) %}
{{ p.fail("failed", (output.name ~ errors.unconfirmed) | literal) }}
{% endcall %}
{% endmacro %}
{% set listed = v("moved") ~ " + " ~ v("new") ~ " + " ~ v("gone") %}
{% set latest = book("versions") ~ " WHERE " ~ mine ~ " AND version = " %}
-- Publish. Nothing shows until the transaction commits. Centres that have not moved keep their date.
{{ p.let("now", p.now) }}
{{ p.let("fitted_at", v("now")) }}
{{ p.let("fitted_in", v("version")) }}
{% call p.when(v("changed") ~ " = 0 AND NOT EXISTS (SELECT 1 FROM " ~ t("shifts") ~ " AS shifts WHERE coordinate <> earlier)") %}
{{ p.read(["fitted_in"], "SELECT fitted_in FROM " ~ latest ~ v("version") ~ " - 1") }}
{{ p.read(["fitted_at"], "SELECT published_at FROM " ~ latest ~ v("fitted_in")) }}
{% endcall %}
{{ publish("clusters", "scored", v("moved") ~ " IS NOT NULL AND ") -}}
{{ p.identify_rows(outputs.clusters, v("repeated_after") ~ " = 0") if moves -}}
{% set described %}{% with centers = t("shifts"), axes = t("axes"), sizes = t("sizes"), labels = t("labels"), fitted_at = v("fitted_at"), columns = outputs.centroids.columns | map("quote") | list %}{% include "procedures/centroids" %}{% endwith %}{% endset %}
{{ p.keep("described", described | trim, deltas.centroids.own_types) }}
{{ publish("centroids", "described") -}}
{{ p.identify_rows(outputs.centroids) -}}
{% if moves %}
-- A refresh that changes nothing leaves the last list of moves. One that cannot tell empties it.
{% call p.when(listed ~ " > 0") %}
{{ replace_rows(outputs.moves, moves.rows) -}}
{{ p.identify_rows(outputs.moves) -}}
{{ counted(outputs.history, "INSERT INTO " ~ outputs.history.sql ~ " (" ~ outputs.history.columns | map("quote") | join(", ") ~ ")\n" ~ moves.rows, listed) -}}
{{ p.identify_rows(outputs.history) -}}
{% endcall %}
{% call p.when(v("moved") ~ " IS NULL") %}
{{ replace_rows(outputs.moves, "") -}}
{% endcall %}
{% if limits.history_days is number %}
-- The history keeps {{ limits.history_days }} days.
{{ p.read(["pruned"], "SELECT MAX(version) AS version FROM " ~ book("versions") ~ " WHERE " ~ mine ~ " AND as_of < " ~ sql.days_before(v("day"), limits.history_days)) }}
{% call p.when(v("pruned") ~ " IS NOT NULL") %}
{{ p.prepare_change(outputs.history) -}}
DELETE FROM {{ outputs.history.rows }} WHERE version <= {{ v("pruned") }};
{% endcall %}
{% endif %}
{% endif %}

-- The tables must hold exactly what was fitted, whatever triggers or rules they have.
{{ confirm(outputs.clusters, v("rows") ~ " + " ~ v("skipped"), unless="EXISTS (
    SELECT cluster_id, " ~ sql.count() ~ " AS row_count FROM " ~ outputs.clusters.rows ~ " AS written GROUP BY cluster_id
    EXCEPT SELECT cluster_id, row_count FROM " ~ t("sizes") ~ " AS sizes
)") -}}
{{ confirm(outputs.centroids, k) -}}
{{ confirm(outputs.moves, listed, when=listed ~ " > 0") if moves }}

-- name: procedures/refresh_store
{# The model, its next version and the record of the run. See `procedures/refresh_steps`. #}
-- Store the model.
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

-- Add it to the model's versions. Its scaling and centres are stored only if they are new.
{% set own = model | literal ~ ", " ~ v("version") ~ ", " ~ no_group %}
INSERT INTO {{ book("versions") }} (
    model, version, run_id, command, as_of, as_of_given, published_at, fitted_rows, skipped_rows,
    fitted_in, numbered_in, history_from, unique_key, definition, layout)
SELECT
    latest.model, {{ v("version") }}, {{ v("run_id") }}, 'refresh', {{ v("day") }}, {{ v("dated") }}, {{ v("now") }}, {{ v("rows") }}, {{ v("skipped") }},
    {{ v("fitted_in") }}, numbered_in,
    CASE WHEN {{ v("moved") }} IS NULL THEN {{ v("version") }} WHEN {{ v("pruned") }} > history_from THEN {{ v("pruned") }} ELSE history_from END,
    {{ "CASE WHEN " ~ v("repeated_after") ~ " = 0 THEN 1 ELSE 0 END" if moves else 0 }}, latest.definition, stored.layout
FROM {{ book("versions") }} AS latest
JOIN {{ book("models") }} AS stored ON stored.model = latest.model
WHERE latest.{{ mine }} AND version = {{ v("version") }} - 1;
INSERT INTO {{ book("version_clusters") }} (model, version, group_id, cluster_id, label, row_count, sse)
SELECT {{ own }}, labels.cluster_id, label, COALESCE(row_count, 0), COALESCE(sse, 0)
FROM {{ t("labels") }} AS labels
LEFT JOIN {{ t("sizes") }} AS sizes ON sizes.cluster_id = labels.cluster_id;
{% call p.when(v("fitted_in") ~ " = " ~ v("version")) %}
INSERT INTO {{ book("version_groups") }} (model, version, group_id, features)
SELECT {{ own }}, features FROM {{ book("models") }} WHERE {{ mine }};
INSERT INTO {{ book("version_centers") }} (model, version, group_id, cluster_id, tie_order, coordinates)
SELECT {{ own }}, stored.cluster_id, tie_order, CONCAT('[', {{ p.joined(p.json_number("coordinate"), ", ", "dimension") }}, ']')
FROM {{ book("clusters") }} AS stored
JOIN {{ t("shifts") }} AS shifts ON shifts.cluster_id = stored.cluster_id
WHERE stored.{{ mine }}
GROUP BY stored.cluster_id, tie_order;
{% endcall %}

-- Record the run.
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
{{- rows.append(((rows | length + 1, number, feature.column, level) + words[number - 1]) | map("literal") | list) or "" -}}
{% endfor %}
{% endfor %}
SELECT
    described.cluster_id,
    labels.label AS cluster_label
{%- for feature in features %},
{% if feature.kind == "ordinal" %}
{% set value = "value" ~ loop.index0 %}
    CASE{% for level in feature.levels %} WHEN {{ value ~ " < " ~ (loop.index - 0.5) if not loop.last else value ~ " IS NOT NULL" }} THEN {{ level | literal }}{% endfor %} END AS {{ columns[loop.index + 1] }}
{%- else %}
    {{ "EXP(value%d) - 1" % loop.index0 if feature.kind == "log" else feature.decode_sql(dialect, "value%d" % loop.index0) }} AS {{ columns[loop.index + 1] }}
{%- endif %}
{%- endfor %},
    COALESCE(sizes.row_count, 0) AS row_count,
    COALESCE(sizes.sse, 0) AS sse,
    {{ fitted_at }} AS fitted_at,
    COALESCE(NULLIF(description, ''), 'near the average') AS description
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
                ELSE CONCAT(opening, CASE WHEN strength < 1 THEN 'fairly ' END, CASE WHEN excess > 0 THEN above ELSE below END)
            END AS phrase,
            ROW_NUMBER() OVER (PARTITION BY cluster_id ORDER BY FLOOR(strength * 1e9 + 0.5) DESC, feature) AS place
        FROM (
            SELECT
                cluster_id, feature, name, opening, below, above, level, excess, value,
                COALESCE(CASE WHEN level IS NULL THEN ABS(excess) ELSE excess END / NULLIF(deviation, 0), 0) AS strength,
                ROW_NUMBER() OVER (PARTITION BY cluster_id, feature ORDER BY FLOOR(value * 1e9 + 0.5) DESC, dimension) AS commonest
            FROM (
                SELECT
                    cluster_id, axes.dimension, feature, name, opening, below, above, CAST(level AS {{ dialect.text_type }}) AS level, deviation,
                    {{ "stretch * " if angles }}coordinate * scale + shift - mean AS excess,
                    CASE WHEN ABS(coordinate * scale + shift) > {{ tiny | literal }} THEN coordinate * scale + shift ELSE 0 END AS value
                FROM {{ centers }} AS centers
                JOIN {{ axes }} AS axes ON axes.dimension = centers.dimension
                JOIN {{ indented(sql.inline_table(rows, "meanings", ["dimension", "feature", "name", "level", "opening", "below", "above"]), 16) }}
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
