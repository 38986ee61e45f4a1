{# The key of the row nearest to each centre. #}
SELECT cluster_id, {{ keys | join(", ") }}
FROM (
    SELECT
        cluster_id, {{ keys | join(", ") }},
        ROW_NUMBER() OVER (PARTITION BY cluster_id ORDER BY distance, {{ keys | join(", ") }}) AS place
    FROM ({{ scored }}) AS scored
) AS ranked
WHERE place = 1 AND COALESCE(cluster_id, place - 1) > 0
