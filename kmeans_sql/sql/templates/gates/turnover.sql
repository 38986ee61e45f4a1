{# For each cluster, how many of its keys are gone and how many are new. `changes` is moves.sql. #}
SELECT
    COALESCE(from_cluster_id, to_cluster_id) AS cluster_id,
    COUNT(from_cluster_id) AS gone_rows,
    COUNT(to_cluster_id) AS new_rows
FROM {{ changes }} AS changes
WHERE from_cluster_id IS NULL OR to_cluster_id IS NULL
GROUP BY COALESCE(from_cluster_id, to_cluster_id)
