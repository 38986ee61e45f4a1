-- name: procedures/st_kmeans
{% import "procedures/classic" as classic with context %}
{% set steps = lloyd("kmeans_points", "c{id}_{axis}", "current_centers", ["h"]) %}
{% set too_few = "error(printf(" ~ errors.too_few("%d", "%s", "%d") | literal ~ ",\n    k::INTEGER, table_name, (" ~ classic.distinct_points("kmeans_points", dims) ~ ")))" %}
-- k-means on the raw values of a table or view. It returns the rows by class, or with
-- centers = 1 the centres. A row with NULL, NaN or Infinity has no class.
CREATE OR REPLACE MACRO {{ qualified(name) }}(table_name, {{ outputs | join("_column, ") }}_column, k, centers := 0) AS TABLE
-- The source is read once. Its names are only compared with the catalog.
WITH kmeans_columns AS MATERIALIZED (
    SELECT
{% for output in outputs %}
        COLUMNS(lambda kmeans_name: lower(kmeans_name) = lower({{ output }}_column)) AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
    FROM query_table(table_name)
),
kmeans_source AS (
    SELECT
{% for output in outputs %}
        CASE
            WHEN regexp_full_match(typeof(v{{ loop.index }}), '.*INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN|BIGNUM') THEN v{{ loop.index }}::DOUBLE
            ELSE error(printf({{ errors.no_number("%s") | literal }}, {{ output }}_column))
        END AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
    FROM kmeans_columns
),
-- Values far from zero are measured from the end of their range, which keeps their digits.
kmeans_frame AS MATERIALIZED (
    {{ classic.frame("kmeans_source", dims) | indent }}
),
kmeans_points AS MATERIALIZED (
    SELECT *, {{ sql.hash(vs) }} AS h
    FROM (
        {{ classic.points("kmeans_source", "kmeans_frame", dims) | indent(8) }}
            AND CASE WHEN too_large = 1 THEN error({{ errors.too_large | literal }}) ELSE true END
    ) AS shifted
),
-- Start from the means of k equal slices along the widest column.
kmeans_start AS MATERIALIZED (
    {{ classic.start("kmeans_points", "kmeans_frame", dims, "k::INTEGER") | indent }}
),
-- query() runs the text below, in which a part in braces stands for a list, with one item per centre.
kmeans_result AS MATERIALIZED (
    FROM query(CASE
        WHEN k IS NULL OR k NOT BETWEEN 1 AND {{ max_k }} OR k <> k::INTEGER THEN error({{ errors.bad_k | literal }})
        WHEN centers IS NULL OR centers NOT IN (0, 1) THEN error({{ errors.bad_centers | literal }})
        ELSE list_aggregate(list_transform(regexp_split_to_array(replace($sql$
            -- Lloyd's iterations. Sums of floats vary with the threads, so it is h, the mean hash
            -- of a cluster's points, that shows whether any moved.
            WITH RECURSIVE passes AS (
                SELECT 0 AS pass, cluster::INTEGER AS cluster, {{ xs | join(", ") }}, NULL::DOUBLE AS h, true AS moved
                FROM kmeans_start
                UNION ALL (
                    WITH current_centers AS MATERIALIZED (
                        FROM passes WHERE pass < {{ max_passes }} QUALIFY bool_or(moved) OVER () AND COUNT({{ xs[0] }}) OVER () = COUNT(*) OVER ()
                    ),
                    means AS MATERIALIZED (
                        {{ steps.update("<assigned>") | indent(24) }}
                    ),
                    -- An empty cluster takes the point farthest from its own centre.
                    vacant AS MATERIALIZED (
                        SELECT cluster, ROW_NUMBER() OVER (ORDER BY cluster) AS place
                        FROM current_centers ANTI JOIN means USING (cluster)
                    ),
                    if_vacant AS (FROM current_centers WHERE EXISTS (FROM vacant)),
                    spare AS (
                        WITH current_centers AS (FROM if_vacant)
                        SELECT ROW_NUMBER() OVER () AS place, *
                        FROM (
                            {{ steps.farthest("<assigned>", "(SELECT COUNT(*) FROM vacant)") | indent(28) }}
                        ) AS farthest
                        WHERE gap > 0
                    )
                    SELECT
                        pass + 1, cluster{% for x in xs %}, COALESCE(means.{{ x }}, spare.{{ x }}){% endfor %},
                        means.h, COALESCE(means.h <> current_centers.h, true)
                    FROM current_centers
                    LEFT JOIN means USING (cluster)
                    LEFT JOIN vacant USING (cluster)
                    LEFT JOIN spare USING (place)
                )
            ),
            current_centers AS MATERIALIZED (FROM passes QUALIFY pass = MAX(pass) OVER ()),
            -- Classes ascend with the sum of the centre's coordinates.
            classes AS MATERIALIZED (
                {{ classic.classes("current_centers", "kmeans_frame", dims) | indent(16) }}
            )
            SELECT 1 AS is_center, {{ vs | join(", ") }}, class, x1 IS NOT NULL AS placed, moved
            FROM classes JOIN current_centers USING (cluster)
            UNION ALL
            SELECT 0, assigned.{{ vs | join(", assigned.") }}, class, NULL, NULL
            FROM (<assigned>) AS assigned
            JOIN classes USING (cluster)
        $sql$, '<assigned>', $sql$
            {{ steps.assigned | indent(12) }}
        $sql$), '[{}]'), lambda part, place: CASE
            WHEN place % 2 = 1 THEN part
            ELSE rtrim(list_aggregate(list_transform(range(1, k::INTEGER + 1), lambda id: replace(part, '?', id::VARCHAR)), 'string_agg', ' '), ',')
        END), 'string_agg', '')
    END)
),
kmeans_verdict AS MATERIALIZED (
    SELECT CASE
        WHEN COUNT(*) FILTER (placed) < k::INTEGER THEN {{ too_few | indent(8) }}
        WHEN bool_or(moved) THEN error({{ errors.unsettled | literal }})
        ELSE true
    END AS sound
    FROM kmeans_result
)
SELECT {% for output in outputs %}v{{ loop.index }} AS {{ output }}, {% endfor %}class
FROM kmeans_result
WHERE is_center = centers::INTEGER AND (SELECT sound FROM kmeans_verdict)
UNION ALL
{{ classic.skipped("kmeans_source", dims) }} AND centers::INTEGER = 0
-- This adds no row. It has the verdict reached even when there are none.
UNION ALL
SELECT {% for output in outputs %}NULL, {% endfor %}NULL FROM kmeans_verdict WHERE NOT sound
ORDER BY class NULLS LAST, {{ outputs | join(", ") }};

COMMENT ON MACRO TABLE {{ qualified(name) }} IS {{ mark | literal }}

-- name: procedures/script
{{ heading }}
-- Run it with: duckdb -bail DATABASE < FILE

BEGIN TRANSACTION;
{% for statement in statements %}

{{ statement }};
{% endfor %}

COMMIT;

-- name: procedures/guard
-- Refuse to touch a macro that kmeans-sql did not install.
SELECT error(printf({{ taken("%s") | literal }}, function_name)) AS conflict
FROM (
    {% filter nest %}{% include "procedures/installed" %}{% endfilter +%}
) AS macros
WHERE lower(function_name) IN ({{ names | map("literal") | join(", ") }}) AND ours = 0

-- name: procedures/installed
SELECT DISTINCT function_name, CASE WHEN comment = {{ mark | literal }} THEN 1 ELSE 0 END AS ours
FROM duckdb_functions()
WHERE database_name = {{ schema[-2] | literal if schema[1:] else "current_database()" }} AND lower(schema_name) = lower({{ schema[-1] | literal if schema else "current_schema()" }}) AND NOT internal

-- name: procedures/uninstall
{% include "procedures/guard" %};
{% for name in names %}

DROP MACRO {{ "TABLE " if name.lower().startswith("st_") }}IF EXISTS {{ qualified(name) }}{{ ";" if not loop.last }}
{% endfor %}

-- name: procedures/dist
-- The Euclidean distance between two points.
{% set floats = [] %}
{% for name in a %}{{ floats.append(name ~ "::DOUBLE") or "" }}{% endfor %}
CREATE OR REPLACE MACRO {{ qualified(dist) }}({{ (a + b) | join(", ") }}) AS
    {{ sql.distance(floats, b) }};

COMMENT ON MACRO {{ qualified(dist) }} IS {{ mark | literal }}
