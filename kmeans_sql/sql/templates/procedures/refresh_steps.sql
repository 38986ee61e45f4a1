{# A refresh from its copy of the source on, as `workflows/refresh.py` does it. The dialect's
   `refresh_parts.sql` supplies the control flow and the loop. #}
{% import "procedures/refresh_parts.sql" as p with context %}
{% set v, t = p.variable, p.temporary %}
{% set mine = "model = " ~ model | literal %}
{% macro replace_rows(output, select) %}
{{ p.empty(output.sql) }}
INSERT INTO {{ output.sql }} ({{ output.columns | map("quote") | join(", ") }})
{{ select }};
{%- endmacro %}
{% for condition, reason in fit.checks %}
{% call p.when("EXISTS (SELECT 1 FROM " ~ t("source") ~ " AS source WHERE " ~ condition ~ ")") %}
{{ p.fail("failed", reason | literal) }}
{% endcall %}
{% endfor %}

-- The rows as points, in the stored scaling.
{{ p.keep("points", fit.points) }}

-- Lloyd's iterations from the stored centres. Rows are summed in the same order each time, so the
-- centres repeat exactly once no row moves.
{% set stored %}
SELECT tie_order AS cluster{% for x in xs %}, MAX(CASE dimension WHEN {{ loop.index }} THEN coordinate END) AS {{ x }}{% endfor %}

FROM {{ book("clusters") }} AS clusters
JOIN {{ book("centers") }} AS centers ON centers.model = clusters.model AND centers.cluster_id = clusters.cluster_id
WHERE clusters.{{ mine }}
GROUP BY tie_order
{%- endset %}
{{ p.iterate(stored, p.fail("refused", errors.too_few | literal)) }}

-- The next centres beside the stored ones.
{% set shifts %}
SELECT stored.cluster_id, stored.dimension, stored.coordinate AS earlier, {{ sql.pick("stored.dimension", xs) }} AS coordinate
FROM {{ book("centers") }} AS stored
JOIN {{ p.centers() }} AS centers ON stored.cluster_id = {{ sql.pick("centers.cluster", ids) }}
WHERE stored.{{ mine }}
{%- endset %}
{{ p.keep("shifts", shifts) }}

-- Each row with its cluster.
{{ p.load_labels() }}
{{ p.keep("scored", fit.scored) }}
{{ p.keep("sizes", fit.sizes) }}
{{ p.read(["rows", "skipped", "sse"], "SELECT
    SUM(CASE WHEN cluster_id IS NOT NULL THEN row_count END),
    SUM(CASE WHEN cluster_id IS NULL THEN row_count ELSE 0 END),
    SUM(sse)
FROM " ~ t("sizes") ~ " AS sizes") }}
{% if moves %}

-- Who moved, who is new and who is gone, if the key is unique both times.
{{ p.read(["repeated_before"], moves.repeated_before) }}
{{ p.read(["repeated_after"], moves.repeated_after) }}
{% call p.when(v("repeated_before") ~ " = 0 AND " ~ v("repeated_after") ~ " = 0") %}
{{ p.keep("changes", moves.changes) }}
{{ p.read(["moved", "new", "gone"], moves.counts) }}
{% endcall %}
{% endif %}

-- The gates.
{% set reasons %}
NULLIF(CONCAT_WS('; ',
    CASE WHEN {{ dialect.as_float(v("earlier_rows") ~ " - " ~ v("rows")) }} / NULLIF({{ v("earlier_rows") }}, 0) > {{ limits.max_shrink | literal }}
        THEN CONCAT('the fitted rows fell from ', {{ v("earlier_rows") }}, ' to ', {{ v("rows") }}, ' (--max-shrink {{ "%g" % limits.max_shrink }})') END,
{% if limits.min_rows %}
    CASE WHEN {{ v("rows") }} < {{ limits.min_rows }}
        THEN CONCAT('only ', {{ v("rows") }}, ' rows were fitted (--min-rows {{ limits.min_rows }})') END,
{% endif %}
{% if limits.min_cluster_size %}
    CASE WHEN (SELECT COUNT(cluster_id) FROM {{ t("sizes") }} WHERE row_count >= {{ limits.min_cluster_size }}) < {{ k }}
        THEN 'a cluster has too few rows (--min-cluster-size {{ limits.min_cluster_size }})' END,
{% endif %}
{% if moves %}
    CASE WHEN {{ v("repeated_before") }} = 0 AND {{ v("repeated_after") }} > 0
        THEN {{ ("the key " ~ moves.key ~ " was unique, and now it is NULL or repeated") | literal }} END,
{% if limits.max_moved is not none and limits.max_moved < 1 %}
    CASE WHEN {{ dialect.as_float(v("moved")) }} / NULLIF({{ v("rows") }} - {{ v("new") }}, 0) > {{ limits.max_moved | literal }}
        THEN CONCAT({{ v("moved") }}, ' of ', {{ v("rows") }} - {{ v("new") }}, ' keys changed cluster (--max-moved {{ "%g" % limits.max_moved }})') END,
    CASE WHEN {{ v("repeated_before") }} > 0 AND {{ v("repeated_after") }} > 0 THEN '--max-moved needs a unique key' END,
{% endif %}
{% endif %}
    CASE WHEN {{ v("converged") }} = 0
        THEN CONCAT('the fit did not converge in ', {{ v("iterations") }}, ' iterations (--max-iter)') END,
    (
        SELECT MIN(pair)
        FROM (
            SELECT CONCAT('clusters ', a.cluster_id, ' and ', b.cluster_id, ' have changed places') AS pair
            FROM {{ t("shifts") }} AS a
            JOIN {{ t("shifts") }} AS b ON b.dimension = a.dimension AND b.cluster_id > a.cluster_id
            GROUP BY a.cluster_id, b.cluster_id
            HAVING SUM((a.earlier - b.earlier) * (a.coordinate - b.coordinate)) < 0
        ) AS crossed
    )
), '')
{%- endset %}
{{ p.let("message", reasons) }}
{% call p.when(v("message") ~ " IS NOT NULL AND " ~ p.unforced) %}
{{ p.fail("refused", "CONCAT('Refused, and nothing was published: ', " ~ v("message") ~ ", '. Check the source, or pass the argument force.')") }}
{% endcall %}

-- Publish. Nothing shows until the transaction commits.
{{ p.let("now", p.now) }}
{{ replace_rows(outputs.clusters, "SELECT " ~ outputs.clusters.columns | map("quote") | join(", ") ~ " FROM " ~ t("scored")) }}
{% set described %}{% with centers = t("shifts"), sizes = t("sizes"), clusters = book("clusters"), now = v("now") %}{% include "procedures/centroids.sql" %}{% endwith %}{% endset %}
{{ replace_rows(outputs.centroids, described) }}
{% if moves %}
-- A refresh that changes nothing leaves the last list of moves. One that cannot tell empties it.
{% call p.when(v("moved") ~ " + " ~ v("new") ~ " + " ~ v("gone") ~ " > 0") %}
{{ replace_rows(outputs.moves, moves.rows) }}
{% endcall %}
{% call p.when(v("moved") ~ " IS NULL") %}
{{ replace_rows(outputs.moves, "SELECT * FROM " ~ outputs.moves.sql ~ " WHERE 1 = 0") }}
{% endcall %}
{% endif %}

-- Store the model and record the run.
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
{% if moves %}
    moved_rows = {{ v("moved") }}, new_rows = {{ v("new") }}, gone_rows = {{ v("gone") }},
{% endif %}
    message = NULLIF(CONCAT_WS({{ p.newline }},
        CASE WHEN {{ v("converged") }} = 0 THEN 'Rows were still moving at --max-iter, so this is no fixed point.' END,
{% if fit.unseen %}
        CASE WHEN {{ v("unseen") }} <> '' THEN CONCAT('Values that the model has not seen: ', {{ v("unseen") }}, '.') END,
{% endif %}
        {{ "CASE WHEN " ~ v("moved") ~ " IS NULL THEN 'Moves are not listed, since the key is or was NULL or repeated.' END" if moves else "'Moves are not listed, since the source has no key.'" }}
    ), '')
WHERE run_id = {{ v("run_id") }};
