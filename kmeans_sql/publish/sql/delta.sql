-- name: delta/rows
{# The rows by which `after` differs from `before`, which have the same unique `keys`. Each has its
   `kind` of change, its new `values` and its `earlier` ones, which map aliases to columns.

   `kinds` says how each value is compared. One that is `close` may differ by the rounding of a sum.
   A LEFT `join` finds no deletions, and a RIGHT one finds only those. #}
{% set first = keys[0] | quote %}
SELECT
{% for key in keys %}
    COALESCE(later.{{ key | quote }}, earlier.{{ key | quote }}) AS key{{ loop.index }},
{% endfor %}
{% for alias, name in values.items() %}
    later.{{ name | quote }} AS {{ alias }},
{% endfor %}
{% for alias, name in earlier.items() %}
    earlier.{{ name | quote }} AS {{ alias }},
{% endfor %}
    CASE WHEN later.{{ first }} IS NULL THEN 'delete' WHEN earlier.{{ first }} IS NULL THEN 'insert' ELSE 'update' END AS kind
FROM {{ after | nest }} AS later
{{ join }} JOIN {{ before }} AS earlier
    ON {% for key in keys %}{{ " AND " if not loop.first }}later.{{ key | quote }} = earlier.{{ key | quote }}{% endfor %}

WHERE later.{{ first }} IS NULL
{%- if join != "RIGHT" %} OR earlier.{{ first }} IS NULL
{%- for name in values.values() %}
{% set a, b = "later." ~ name | quote, "earlier." ~ name | quote %}

{% if kinds[name] == "close" %}
    OR {{ b }} IS NULL OR ABS({{ a }} - {{ b }}) > {{ rounding | literal }} * ABS({{ a }})
{%- else %}
    OR {{ sql.differs(a, b, kinds[name]) }}
{%- endif %}
{%- endfor %}
{%- endif %}

-- name: delta/counts
SELECT kind, {{ sql.count() }} AS row_count
FROM {{ delta }} AS delta
GROUP BY kind

-- name: delta/apply
{# One `step`, for the rows with some kinds of `changes`. A table's `rows` leave out its heirs'. #}
{% set chosen = "delta.kind IN ('" ~ changes | join("', '") ~ "')" %}
{% set match %}
{% for key in keys %}{{ name | quote }}.{{ key | quote }} = delta.key{{ loop.index }} AND {% endfor %}{{ chosen }}
{%- endset %}
{% if step == "delete" %}
DELETE FROM {{ rows }}{{ sql.whole_table() }}
WHERE EXISTS (SELECT 1 FROM {{ delta | nest }} AS delta WHERE {{ match }})
{%- elif step == "update" %}
UPDATE {{ rows }}{{ sql.whole_table() }}
SET {% for alias, name in values.items() %}{{ ", " if not loop.first }}{{ name | quote }} = delta.{{ alias }}{% endfor %}

FROM {{ delta | nest }} AS delta
WHERE {{ match }}
{%- else %}
INSERT INTO {{ table }}{{ sql.whole_table() }} ({{ (keys | list + values.values() | list) | map("quote") | join(", ") }})
SELECT {{ (numbered("key", keys | length) + values | list) | join(", ") }}
FROM {{ delta | nest }} AS delta
WHERE {{ chosen }}
{%- endif %}

-- name: delta/changes
{# A delta of the clusters table in the form of `moves`. #}
SELECT {{ keys | join(", ") }}, from_cluster_id, to_cluster_id
FROM (
    SELECT {{ keys | join(", ") }}, from_cluster_id, CASE WHEN kind <> 'delete' THEN cluster_id END AS to_cluster_id
    FROM {{ delta | nest }} AS delta
) AS changed
WHERE COALESCE(from_cluster_id, 0) <> COALESCE(to_cluster_id, 0)

-- name: delta/balance
{# The rows and the squared error that a delta adds to each cluster, and those that it takes away. #}
SELECT cluster_id, {{ sql.count() }} AS row_count, SUM(distance * distance) AS sse
FROM {{ delta | nest }} AS delta
WHERE kind <> 'delete'
GROUP BY cluster_id
UNION ALL
SELECT from_cluster_id, -{{ sql.count() }}, -SUM(from_distance * from_distance)
FROM {{ delta | nest }} AS delta
WHERE kind <> 'insert'
GROUP BY from_cluster_id

-- name: delta/labelled_sizes
SELECT cluster_id, cluster_label, {{ sql.count() }} AS row_count, SUM(distance * distance) AS sse
FROM {{ scored }} AS scored
GROUP BY cluster_id, cluster_label
