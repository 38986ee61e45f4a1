{# The key of the row nearest to each centre. #}
SELECT cluster_id, {{ keys | join(", ") }}
FROM (
    SELECT
        cluster_id, {{ keys | join(", ") }},
        ROW_NUMBER() OVER (PARTITION BY cluster_id ORDER BY distance, {{ keys | join(", ") }}) AS place
    FROM ({{ scored }}) AS scored
    WHERE distance < {{ 1e-6 | literal }}
) AS ranked
WHERE place = 1
