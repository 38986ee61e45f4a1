{# The rows of the centroids table, as `results/publish.py` and `results/describe.py` make them.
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
