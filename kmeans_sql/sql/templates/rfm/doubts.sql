{# Counts of the rows that do not count in full. #}
SELECT
    COUNT(CASE WHEN customer_id IS NULL THEN 1 END) AS anonymous,
    COUNT(CASE WHEN ordered_on IS NULL THEN 1 END) AS undated,
    COUNT(CASE WHEN ordered_on > {{ today }} THEN 1 END) AS postdated
FROM (
{{ lines }}
) AS order_lines
