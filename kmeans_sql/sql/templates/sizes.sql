{# Each cluster's rows, their weight and their squared error. Skipped rows are the cluster NULL. #}
SELECT
    cluster_id,
    {{ sql.count() }} AS row_count,
    {{ "SUM(" ~ weight ~ ")" if weight else sql.count() }} AS weight,
    SUM({{ weight ~ " * " if weight }}distance * distance) AS sse
FROM {{ scored }} AS scored
GROUP BY cluster_id
