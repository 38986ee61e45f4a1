-- name: gates/refusal
{# The first few reasons of each gate, each with its place in the message. #}
{% set reasons %}{% include "gates/reasons" %}{% endset %}
SELECT gate * 10 + nth AS place, reason
FROM (
    SELECT gate, reason, ROW_NUMBER() OVER (PARTITION BY gate ORDER BY place) AS nth
    FROM (
        {{ reasons | trim | nest(8) }}
    ) AS reasons
) AS ranked
WHERE nth <= 3

-- name: gates/reasons
{# The gates: a row for each reason to refuse a result. The command and the procedures run this.

   `run` maps the result's figures to SQL. `clusters` has each cluster's row_count and, in a
   refresh, the rows that it `held` and the weight that its old centre `attracted` today. `columns`
   is `gates/typical` and `turnover` `gates/turnover`. `shifts` has each coordinate of each centre, and
   what it was `earlier`. #}
{% macro text(value) %}CAST({{ value }} AS {{ dialect.text_type }}){% endmacro %}
{% macro percent(share) %}{{ text("CAST(100 * " ~ share ~ " AS DECIMAL(5, 1))") }}{% endmacro %}
{% macro limit(name) %} (--{{ name | replace("_", "-") }} {{ "%.12g" % limits[name] | float }}){% endmacro %}
{% set drift = limits.max_drift is number %}
SELECT 0 AS gate, 0 AS place, {{ text("NULL") }} AS reason WHERE 1 = 0
{% if run.role %}
UNION ALL
SELECT 1, 0, CONCAT('row security may hide rows of the source from ', {{ run.role }}, ', who sees ', {{ text(run.rows) }}, ' where the last result had ', {{ text(run.earlier_rows) }})
WHERE {{ run.role }} <> '' AND (
    {{ run.earlier_role }} = ''
    OR COALESCE({{ run.earlier_role }}, '') <> {{ run.role }} AND COALESCE({{ run.gone }}, {{ run.earlier_rows }} - {{ run.rows }}) > 0)
{% endif %}
{% if limits.max_shrink is not none %}
{% set fall = dialect.as_float(run.earlier_rows ~ " - " ~ run.rows) ~ " / NULLIF(" ~ run.earlier_rows ~ ", 0)" %}
UNION ALL
SELECT 2, 0, CONCAT('the fitted rows fell by ', {{ percent("(CASE WHEN " ~ fall ~ " > 0 THEN " ~ fall ~ " END)") }}, '%, from ', {{ text(run.earlier_rows) }}, ' to ', {{ text(run.rows) }}, '{{ limit("max_shrink") }}')
WHERE {{ fall }} > {{ limits.max_shrink | literal }}
{% endif %}
{% if limits.min_rows %}
UNION ALL
SELECT 3, 0, CONCAT('only ', {{ text(run.rows) }}, ' rows were fitted{{ limit("min_rows") }}')
WHERE {{ run.rows }} < {{ limits.min_rows }}
{% endif %}
{% if limits.min_cluster_size %}
UNION ALL
SELECT 4, cluster_id, CONCAT('cluster ', {{ text("cluster_id") }}, ' has a size of ', {{ text("row_count") }}, '{{ limit("min_cluster_size") }}')
FROM {{ clusters | nest }} AS clusters
WHERE row_count < {{ limits.min_cluster_size }}
{% endif %}
{% if drift and columns %}
UNION ALL
SELECT 5, place, CONCAT('the typical size of ', name, ' went from ', {{ sql.figure("EXP(earlier_size)") }}, ' to ', {{ sql.figure("EXP(size)") }}, '{{ limit("max_drift") }}')
FROM {{ columns | nest }} AS typical
WHERE ABS(size - earlier_size) > {{ sql.ln(limits.max_drift | literal) }} + {{ 1e-9 | literal }}
UNION ALL
SELECT 6, place, CONCAT(name, ' was not zero in ', {{ text("earlier_nonzero") }}, ' rows and is now in 0{{ limit("max_drift") }}')
FROM {{ columns | nest }} AS typical
WHERE nonzero = 0 AND earlier_nonzero > 0 AND earlier_nonzero >= {{ dialect.as_float("earlier_rows") }} / 10
{% endif %}
{% if drift and shifts %}
UNION ALL
SELECT 7, cluster_id, CONCAT('cluster ', {{ text("cluster_id") }}, ' (', label, ') held ', {{ text("held") }}, ' rows, and its centre now attracts 0{{ limit("max_drift") }}')
FROM {{ clusters | nest }} AS clusters
WHERE held >= 3 AND COALESCE(attracted, 0) = 0
{% if turnover %}
{# Without a segment the scaling changes, so that its centre can attract a few of its neighbours. #}
UNION ALL
SELECT 7, clusters.cluster_id, CONCAT('cluster ', {{ text("clusters.cluster_id") }}, ' (', label, ') held ', {{ text("held") }}, ' rows, of which 0 are left{{ limit("max_drift") }}')
FROM {{ clusters | nest }} AS clusters
JOIN {{ turnover | nest }} AS turnover ON turnover.cluster_id = clusters.cluster_id
WHERE held >= 3 AND attracted > 0 AND gone_rows = held AND new_rows = 0
{% endif %}
{% endif %}
{% if key %}
UNION ALL
SELECT 8, 0, {{ ("the key " ~ key | join(", ") ~ " is NULL or repeated, where it was unique") | literal }}
WHERE {{ run.key_lost }}
{% if limits.max_moved is not none %}
{% set both = "(" ~ run.rows ~ " - " ~ run.new ~ ")" %}
{% set share = dialect.as_float(run.moved) ~ " / NULLIF(" ~ both ~ ", 0)" %}
UNION ALL
SELECT 9, 0, CONCAT({{ percent(share) }}, '% of the keys changed cluster, ', {{ text(run.moved) }}, ' of ', {{ text(both) }}, '{{ limit("max_moved") }}')
WHERE {{ share }} > {{ limits.max_moved | literal }}
{% endif %}
{% endif %}
{% if shifts %}
UNION ALL
SELECT 10, 0, CONCAT('the fit did not converge in ', {{ text(run.iterations) }}, ' iterations (--max-iter)')
WHERE {{ run.converged }} = 0
{# Two centres have passed each other if the line from one to the other has turned round. #}
UNION ALL
SELECT 11, a.cluster_id * 1000 + b.cluster_id, CONCAT('clusters ', {{ text("a.cluster_id") }}, ' and ', {{ text("b.cluster_id") }}, ' have changed places')
FROM {{ shifts | nest }} AS a
JOIN {{ shifts | nest }} AS b ON b.dimension = a.dimension AND b.cluster_id > a.cluster_id
GROUP BY a.cluster_id, b.cluster_id
HAVING SUM((a.earlier - b.earlier) * (a.coordinate - b.coordinate)) < 0
{% endif %}

-- name: gates/typical
{# For each column, in the `published` table and in the `source`: its rows, those that are not
   zero, and the mean logarithm of their magnitudes. With `sides`, the source's figures follow
   from the published ones, and those of the rows that are added and taken away. #}
{% macro typical(relation, values) %}
{% set count = values | length %}
SELECT
    place, all_rows,
    {{ sql.pick("place", numbered("nonzero", count)) }} AS nonzero,
    {{ sql.pick("place", numbered("size", count)) }} AS size
FROM (
    SELECT
        {{ sql.count() }} AS all_rows
{%- for v in numbered("v", count) %},
        COUNT({{ v }}) AS nonzero{{ loop.index }}, AVG({{ v }}) AS size{{ loop.index }}
{%- endfor %}

    FROM (
        SELECT
{% for value in values %}
            CASE WHEN {{ value }} <> 0 AND {{ sql.is_finite(value) }} THEN {{ sql.ln("ABS(" ~ value ~ ")") }} END AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
        FROM {{ relation }} AS source{{ dialect.fence }}
    ) AS logarithms
) AS figures
CROSS JOIN {{ sql.series(count, "places", "place") }}
{%- endmacro %}
SELECT
    today.place, {{ sql.pick("today.place", names | map("literal") | list) }} AS name,
    earlier.all_rows AS earlier_rows, earlier.nonzero AS earlier_nonzero, earlier.size AS earlier_size,
{% if sides %}
{% set nonzero = "earlier.nonzero + today.nonzero - gone.nonzero" %}
    {{ nonzero }} AS nonzero,
    (COALESCE(earlier.nonzero * earlier.size, 0) + COALESCE(today.nonzero * today.size, 0) - COALESCE(gone.nonzero * gone.size, 0))
        / NULLIF({{ nonzero }}, 0) AS size
{% else %}
    today.nonzero, today.size
{% endif %}
FROM (
    {{ typical(published, published_values) | nest }}
) AS earlier
JOIN (
    {{ (typical(sides[0], published_values) if sides else typical(source, source_values)) | nest }}
) AS today ON today.place = earlier.place
{%- if sides %}

JOIN (
    {{ typical(sides[1], published_values) | nest }}
) AS gone ON gone.place = earlier.place
{%- endif %}

-- name: gates/turnover
{# For each cluster, how many of its keys are gone and how many are new. `changes` is `moves`. #}
SELECT
    COALESCE(from_cluster_id, to_cluster_id) AS cluster_id,
    COUNT(from_cluster_id) AS gone_rows,
    COUNT(to_cluster_id) AS new_rows
FROM {{ changes }} AS changes
WHERE from_cluster_id IS NULL OR to_cluster_id IS NULL
GROUP BY COALESCE(from_cluster_id, to_cluster_id)

-- name: moved_centers
{# How many centres have moved by more than the rounding error of a sum. `shifts` has each
   coordinate of each centre, and what it was `earlier`. #}
SELECT COUNT(*) AS moved
FROM (
    SELECT SUM({{ sql.squared_distance(["coordinate"], ["earlier"]) }}) AS step, SUM(earlier * earlier) AS size
    FROM {{ shifts | nest }} AS shifts
    GROUP BY cluster_id
) AS centers
CROSS JOIN (
    SELECT COALESCE(MIN(gap), 1) AS gap
    FROM (
        SELECT SUM({{ sql.squared_distance(["a.earlier"], ["b.earlier"]) }}) AS gap
        FROM {{ shifts | nest(8) }} AS a
        JOIN {{ shifts | nest(8) }} AS b ON b.dimension = a.dimension AND b.cluster_id > a.cluster_id
        GROUP BY a.cluster_id, b.cluster_id
    ) AS pairs
) AS nearest
WHERE SQRT(step) > {{ 1e-9 | literal }} * (SQRT(size) + SQRT(gap))
