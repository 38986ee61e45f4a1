{# A row for each customer. A refund lowers the total, but is no purchase. With order numbers, an
   order's lines of one day are a refund if they add up to less than nothing. #}
{% if order %}
{% set lines %}
SELECT customer_id, order_id, ordered_on, SUM(paid) AS paid, COUNT(*) AS line_count
FROM (
{{ lines }}
) AS single_lines
GROUP BY customer_id, order_id, ordered_on, CASE WHEN order_id IS NULL AND paid < 0 THEN 1 ELSE 0 END
{%- endset %}
{% endif %}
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
            + CAST(SUM(CASE WHEN paid >= 0 AND order_id IS NULL THEN line_count ELSE 0 END) AS INTEGER) AS purchases,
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
