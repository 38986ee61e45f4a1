-- name: moves
{# The keys whose cluster differs between two relations, in each of which they are unique.
   A row without a cluster counts as absent. `keys` are quoted names that both relations have. #}
SELECT
{% for key in keys %}
    COALESCE(later.{{ key }}, earlier.{{ key }}) AS key{{ loop.index }},
{% endfor %}
    earlier.cluster_id AS from_cluster_id,
    later.cluster_id AS to_cluster_id
FROM {{ after }} AS later
FULL JOIN {{ before }} AS earlier
    ON {% for key in keys %}{{ " AND " if not loop.first }}later.{{ key }} = earlier.{{ key }}{% endfor %}

WHERE COALESCE(earlier.cluster_id, 0) <> COALESCE(later.cluster_id, 0)

-- name: flows
{# How many keys went from each cluster to each other. NULL is a key that is new, or gone. #}
SELECT from_cluster_id, to_cluster_id, {{ sql.count() }} AS row_count
FROM {{ moves | nest }} AS moves
GROUP BY from_cluster_id, to_cluster_id

-- name: procedures/move_counts
{# The figures of a table made by `moves`. #}
SELECT
    COUNT(from_cluster_id + to_cluster_id) AS moved_rows,
    COUNT(to_cluster_id) - COUNT(from_cluster_id + to_cluster_id) AS new_rows,
    COUNT(from_cluster_id) - COUNT(from_cluster_id + to_cluster_id) AS gone_rows
FROM {{ changes }} AS changes
