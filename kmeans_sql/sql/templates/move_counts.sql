{# The figures of a table made by moves.sql. #}
SELECT
    COUNT(from_cluster_id + to_cluster_id) AS moved_rows,
    COUNT(to_cluster_id) - COUNT(from_cluster_id + to_cluster_id) AS new_rows,
    COUNT(from_cluster_id) - COUNT(from_cluster_id + to_cluster_id) AS gone_rows
FROM {{ changes }} AS changes
