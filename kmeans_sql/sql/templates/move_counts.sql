{# The figures of a table made by moves.sql. A side has a unique key if its last figure is 0. #}
SELECT
    COUNT(from_cluster_id + to_cluster_id) AS moved_rows,
    COUNT(to_cluster_id) - COUNT(from_cluster_id + to_cluster_id) AS new_rows,
    COUNT(from_cluster_id) - COUNT(from_cluster_id + to_cluster_id) AS gone_rows,
    COUNT(CASE WHEN rows_before > 1 THEN 1 END) AS repeated_before,
    COUNT(CASE WHEN rows_after > 1 THEN 1 END) AS repeated_after
FROM {{ changes }} AS changes
