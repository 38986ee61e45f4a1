-- name: profile/joined
{# The clusters table, with some `extras` from the source's row of the same key. #}
SELECT
{% for name in own %}
    scored.{{ name | quote }},
{% endfor %}
{% for name, alias in extras.items() %}
    source.{{ name | quote }} AS {{ alias | quote }},
{% endfor %}
    CASE WHEN source.{{ keys | first | quote }} IS NOT NULL THEN 1 END AS {{ marker | quote }}
FROM {{ scored }} AS scored
LEFT JOIN {{ source | nest }} AS source
    ON {% for name, there in keys.items() %}{{ " AND " if not loop.first }}source.{{ name | quote }} = scored.{{ there | quote }}{% endfor %}

-- name: profile/moments
{# For each segment, the count, sum and sum of squares of each of the `values`, and any median. #}
SELECT
    cluster_id, {{ sql.count() }} AS row_count, {{ "COUNT(%s)" % marker if marker else sql.count() }} AS matched
{%- for v in values %}
{% set offset = "(" ~ v ~ " - " ~ tiny | literal ~ ")" %},
    COUNT({{ v }}) AS count{{ loop.index }}, SUM({{ v }}) AS sum{{ loop.index }}, SUM({{ offset }} * {{ offset }}) AS squares{{ loop.index }},
    {{ "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY %s)" % v if v in medians else "NULL" }} AS median{{ loop.index }}
{%- endfor %}

FROM {{ rows | nest }} AS profiled
GROUP BY cluster_id

-- name: profile/medians
{# The median of each of the `values` in each segment, by one sort that can spill to disk. #}
SELECT
    cluster_id, place,
    MIN(CASE WHEN 2 * reached >= total THEN v END) / 2 + MIN(CASE WHEN 2 * reached > total THEN v END) / 2 AS median
FROM (
    SELECT
        cluster_id, place, v,
        SUM(copies) OVER (PARTITION BY cluster_id, place ORDER BY v ROWS UNBOUNDED PRECEDING) AS reached,
        SUM(copies) OVER (PARTITION BY cluster_id, place) AS total
    FROM (
        SELECT cluster_id, place, v, {{ sql.count() }} AS copies
        FROM (
            SELECT cluster_id, place, {{ sql.pick("place", values) }} AS v
            FROM {{ rows | nest(12) }} AS profiled
            CROSS JOIN {{ sql.series(values | length, "places", "place") }}
        ) AS unpivoted
        WHERE v IS NOT NULL
        GROUP BY cluster_id, place, v
    ) AS merged
) AS cumulated
GROUP BY cluster_id, place

-- name: profile/levels
{# The rows at each level of each of the `texts`, in each segment. A column's commonest `most`
   levels are named, and the others have the name NULL. #}
SELECT cluster_id, place, CASE WHEN standing <= {{ most }} THEN category END AS category, SUM(copies) AS copies
FROM (
    SELECT cluster_id, place, category, copies, DENSE_RANK() OVER (PARTITION BY place ORDER BY total DESC, category) AS standing
    FROM (
        SELECT cluster_id, place, category, SUM(copies) AS copies, SUM(SUM(copies)) OVER (PARTITION BY place, category) AS total
        FROM (
            SELECT
                cluster_id, place, copies,
                CASE place{% for text in texts %} WHEN {{ loop.index }} THEN {{ text }}{% endfor %} END AS category
            FROM (
                SELECT cluster_id, {{ texts | join(", ") }}, {{ sql.count() }} AS copies
                FROM {{ rows | nest(16) }} AS profiled
                GROUP BY cluster_id, {{ texts | join(", ") }}
            ) AS combined
            CROSS JOIN {{ sql.series(texts | length, "places", "place") }}
        ) AS unpivoted
        WHERE category IS NOT NULL
        GROUP BY cluster_id, place, category
    ) AS counted
) AS ranked
GROUP BY cluster_id, place, CASE WHEN standing <= {{ most }} THEN category END
