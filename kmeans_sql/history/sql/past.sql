-- name: past/parts
{# The cluster in the first or the last row of a key, by version. Cluster numbers are below 1,000,
   so the least of version * 1000 + cluster is that of the first row. #}
{% macro at_end(aggregate, cluster, condition="") %}
{% set packed = "CAST(version AS BIGINT) * 1000 + COALESCE(" ~ cluster ~ ", 0)" %}
NULLIF(CAST({{ aggregate }}({{ "CASE WHEN %s THEN %s END" % (condition, packed) if condition else packed }}) % 1000 AS INTEGER), 0)
{%- endmacro %}

{% macro as_keys(columns) %}
{% for column in columns %}{{ column | quote }} AS key{{ loop.index }}{{ ", " if not loop.last }}{% endfor %}
{% endmacro %}

-- name: past/changes
{# Each key that has rows in the history after one version and up to another, with its cluster
   before the first of those and after the last. #}
{% from "past/parts" import as_keys, at_end %}
SELECT
    {{ as_keys(keys) }},
    {{ at_end("MIN", "from_cluster_id") }} AS from_cluster_id,
    {{ at_end("MAX", "to_cluster_id") }} AS to_cluster_id
FROM {{ history }} AS history
WHERE version > {{ after }} AND version <= {{ until }}
GROUP BY {{ keys | map("quote") | join(", ") }}

-- name: past/states
{# Each key's cluster in some `versions`, which are given by alias. That is the one which the key
   next left, or else today's: the clusters table counts as one more version of the history. #}
{% from "past/parts" import as_keys, at_end %}
{% set keys = numbered("key", published | length) | join(", ") %}
{% if history %}
SELECT
    {{ keys }}
{%- for alias, version in versions.items() %},
    {{ at_end("MIN", "cluster", "" if loop.first else "version > " ~ version) }} AS {{ alias }}
{%- endfor %}

FROM (
    SELECT {{ as_keys(logged) }}, version, from_cluster_id AS cluster
    FROM {{ history }} AS history
    WHERE version > {{ versions.values() | first }} AND version <= {{ latest }}
    UNION ALL
    SELECT {{ as_keys(published) }}, {{ latest + 1 }}, cluster_id
    FROM {{ clusters }} AS clusters
) AS departures
GROUP BY {{ keys }}
{%- else %}
SELECT {{ as_keys(published) }}{% for alias in versions %}, cluster_id AS {{ alias }}{% endfor %}

FROM {{ clusters }} AS clusters
{%- endif %}

-- name: past/sizes
SELECT cluster_id, {{ sql.count() }} AS row_count
FROM {{ members | nest }} AS members
GROUP BY cluster_id
