-- name: procedures/classic
{# The steps of ST_KMEANS around its loop. v1..vd are the values as read, and x1..xd the same
   from an origin near them. #}

{# One row: each column's spread and origin, and the first of the widest. The origin is zero, less what keeps products from
   underflowing, unless the values are far from it. #}
{% macro frame(source, dims) %}
{% set widths = [] %}
{% for i in dims %}{{ widths.append("low%d - high%d" % (i, i)) or "" }}{% endfor %}
SELECT
{% for i in dims %}
    high{{ i }} - low{{ i }} AS spread{{ i }},
    CASE
        WHEN low{{ i }} > high{{ i }} - low{{ i }} THEN low{{ i }}
        WHEN -high{{ i }} > high{{ i }} - low{{ i }} THEN high{{ i }}
        ELSE {{ tiny | literal }}
    END AS origin{{ i }},
{% endfor %}
    CASE {{ sql.least(widths) }}{% for width in widths %} WHEN {{ width }} THEN {{ loop.index }}{% endfor %} END AS widest,
    CASE WHEN {% for i in dims %}{{ " OR " if not loop.first }}low{{ i }} < -{{ max_value }} OR high{{ i }} > {{ max_value }}{% endfor %} THEN 1 ELSE 0 END AS too_large
FROM (
    SELECT {% for i in dims %}{{ ", " if not loop.first }}MIN(v{{ i }}) AS low{{ i }}, MAX(v{{ i }}) AS high{{ i }}{% endfor %}

    FROM {{ source }} AS source
    WHERE {{ usable(dims) }}
) AS ranges
{%- endmacro %}

{% macro usable(dims) %}
{% for i in dims %}{{ " AND " if not loop.first }}{{ sql.is_finite("v" ~ i) }}{% endfor %}
{%- endmacro %}

{% macro points(source, frame, dims) %}
SELECT
    {{ numbered("v", dims | length) | join(", ") }}{% for i in dims %}, v{{ i }} - origin{{ i }} AS x{{ i }}{% endfor %}

FROM {{ source }} AS source
CROSS JOIN {{ frame }} AS frame
WHERE {{ usable(dims) }}
{%- endmacro %}

{% macro skipped(source, dims) %}
SELECT {{ numbered("v", dims | length) | join(", ") }}, NULL
FROM {{ source }} AS source
WHERE CASE WHEN {{ usable(dims) }} THEN 0 ELSE 1 END = 1
{%- endmacro %}

{% macro distinct_points(points, dims) %}
SELECT {{ sql.count() }} FROM (SELECT DISTINCT {{ numbered("x", dims | length) | join(", ") }} FROM {{ points }} AS points) AS different
{%- endmacro %}

{# The means of k equal slices along the widest column. #}
{% macro start(points, frame, dims, k) %}
{% set xs = numbered("x", dims | length) %}
SELECT cluster{% for x in xs %}, AVG({{ x }}) AS {{ x }}{% endfor %}

FROM (
    SELECT {{ xs | join(", ") }}, NTILE({{ k }}) OVER (ORDER BY {{ sql.pick("widest", xs) ~ ", " if xs[1:] }}{{ xs | join(", ") }}) AS cluster
    FROM {{ points }} AS points
    CROSS JOIN {{ frame }} AS frame
) AS slices
GROUP BY cluster
{%- endmacro %}

{# Each centre in the columns' own values, with its class: its rank by the sum of its coordinates.
   They are compared to 12 digits first, so that rounding does not decide between equal sums. #}
{% macro classes(centers, frame, dims) %}
{% set xs = numbered("x", dims | length) %}
SELECT
    cluster,
{% for i in dims %}
    CASE WHEN ABS(x{{ i }} + origin{{ i }}) > {{ tiny | literal }} THEN x{{ i }} + origin{{ i }} ELSE 0 END AS v{{ i }},
{% endfor %}
    CAST(ROW_NUMBER() OVER (
        ORDER BY FLOOR(({{ xs | join(" + ") }}) / unit + 0.5){% for x in xs[:-1] %}, FLOOR({{ x }} / unit + 0.5){% endfor %}, {{ xs | join(" + ") }}, cluster
    ) AS INTEGER) AS class
FROM {{ centers }} AS centers
CROSS JOIN (
    SELECT {{ numbered("origin", dims | length) | join(", ") }}, ({{ numbered("spread", dims | length) | join(" + ") }} + {{ tiny | literal }}) * {{ 1e-12 | literal }} AS unit
    FROM {{ frame }} AS frame
) AS units
{%- endmacro %}

-- name: procedures/pivot
{# The rows of a table of centres as the columns of one row, for `assign.sql`. #}
(
    SELECT
        0 AS fit
{%- for id in ids %},
        {% for x in xs %}{{ ", " if not loop.first }}MAX(CASE cluster WHEN {{ id }} THEN {{ x }} END) AS c{{ id }}_{{ loop.index }}{% endfor %}
{%- endfor %}

    FROM {{ centers }} AS listed
    HAVING COUNT(*) > 0
) AS centers

-- name: procedures/steps
-- One iteration of k-means for {{ k }} clusters, in the statements that kmeans-sql runs.
-- They read two tables of floats, and write nothing:
--     points ({{ xs | join(", ") }})
--     centers (cluster, {{ xs | join(", ") }}), with the clusters numbered from 1 to {{ k }}

-- 1. Assignment: each point with its nearest centre. The first centre within rounding error of
--    the least distance wins.
{{ assigned }};

-- 2. Update: each cluster's weight and mean. Put the means in centers and repeat, until no point
--    changes cluster.
{{ update }};

-- 3. If a cluster got no row in step 2, its centre moves to this point, the worst served.
{{ farthest }};

-- name: procedures/begin
BEGIN TRANSACTION;

-- name: procedures/name
{{ name }}

-- name: procedures/prepare
{# What precedes a procedure: the guard, and its distance function if it has one. #}
{% include "procedures/guard" %}
{% if dist is defined %};

{% include "procedures/dist" %}
{% endif %}

-- name: procedures/migration
-- Brings the bookkeeping tables of the default schema to format {{ version }}, all or nothing.
-- Generated by kmeans-sql, which applies the same statements itself when they are needed.
{% if version > 1 %}
-- Afterwards, grant on the new tables what kmeans_models has, and run `kmeans-sql upgrade`.
{% endif %}

{% include "procedures/begin" %}


{{ body }}

COMMIT;
