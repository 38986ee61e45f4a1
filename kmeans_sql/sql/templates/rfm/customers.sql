{# A row for each customer. A refund lowers the total, but is no purchase. #}
SELECT
    customer_id AS {{ key | quote }},
    {{ sql.days_between("last_purchase", as_of or "MAX(last_purchase) OVER ()") }} AS recency,
    purchases AS frequency,
    CASE WHEN net > 0 THEN net ELSE 0 END AS monetary
FROM (
    SELECT
        customer_id,
        MAX(CASE WHEN paid >= 0 THEN ordered_on END) AS last_purchase,
{% if order %}
        COUNT(DISTINCT CASE WHEN paid >= 0 THEN order_id END)
            + COUNT(CASE WHEN paid >= 0 AND order_id IS NULL THEN 1 END) AS purchases,
{% else %}
        COUNT(CASE WHEN paid >= 0 THEN 1 END) AS purchases,
{% endif %}
        SUM(paid) AS net
    FROM (
{{ lines }}
    ) AS order_lines
    WHERE customer_id IS NOT NULL AND (ordered_on IS NULL OR ordered_on <= {{ as_of or today }})
    GROUP BY customer_id
) AS totals
