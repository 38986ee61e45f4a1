{# Whether there is a purchase at all, and the rows that do not count in full. #}
SELECT
    MAX(CASE WHEN customer_id IS NOT NULL AND paid >= 0 AND ordered_on <= {{ as_of or today }} THEN 1 END) AS purchased,
    COUNT(CASE WHEN customer_id IS NULL THEN 1 END) AS anonymous,
    COUNT(CASE WHEN ordered_on IS NULL THEN 1 END) AS undated,
    COUNT(CASE WHEN ordered_on > {{ today }} THEN 1 END) AS postdated
FROM (
{{ lines }}
) AS order_lines
