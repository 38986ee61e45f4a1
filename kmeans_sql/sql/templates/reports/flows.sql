{# How many keys went from each cluster to each other. NULL is a key that is new, or gone. #}
SELECT from_cluster_id, to_cluster_id, {{ sql.count() }} AS row_count
FROM {{ moves }} AS moves
GROUP BY from_cluster_id, to_cluster_id
