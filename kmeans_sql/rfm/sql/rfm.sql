-- name: rfm/lines
{# The orders under fixed names. Decimals add up to the same total in any order; floats do not. #}
SELECT
    {{ customer }} AS customer_id,
{% if order %}
    {{ order }} AS order_id,
{% endif %}
{% for value in carried %}
    {{ value }} AS carried{{ loop.index }},
{% endfor %}
    CAST({{ date }} AS DATE) AS ordered_on,
    CASE WHEN {{ sql.is_finite(amount) }} THEN CAST({{ exact_amount }} AS DECIMAL(18, 4)) ELSE 0 END AS paid
{%- if doubted %},
    CASE WHEN {{ sql.is_finite(amount) }} THEN NULL ELSE 1 END AS unpriced
{%- endif %}

FROM {{ origin }}
{%- if where %}

WHERE (
{{ where }}
)
{%- endif %}

-- name: rfm/customers
{# A row for each customer. A refund lowers the total, but is no purchase. With order numbers, an
   order's lines of one day are a refund if they add up to less than nothing. Under --window, only
   the `recent` rows are counted and summed. #}
{% if order %}
{% set lines %}
SELECT customer_id, order_id, ordered_on, SUM(paid) AS paid, COUNT(*) AS line_count
FROM (
{{ lines }}
) AS single_lines
GROUP BY customer_id, order_id, ordered_on, CASE WHEN order_id IS NULL AND paid < 0 THEN 1 ELSE 0 END
{%- endset %}
{% endif %}
{% set bought = "paid >= 0" ~ (recent and " AND " ~ recent) %}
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
        COUNT(DISTINCT CASE WHEN {{ bought }} THEN order_id END)
            + CAST(SUM(CASE WHEN {{ bought }} AND order_id IS NULL THEN line_count ELSE 0 END) AS INTEGER) AS purchases,
{% else %}
        COUNT(CASE WHEN {{ bought }} THEN 1 END) AS purchases,
{% endif %}
        SUM({{ "CASE WHEN " ~ recent ~ " THEN paid ELSE 0 END" if recent else "paid" }}) AS net
{% include "rfm/by_customer" %}

) AS totals

-- name: rfm/by_customer
{# The end of a query that groups the `lines` up to the reference day. #}
{% set counted = "customer_id IS NOT NULL AND (ordered_on IS NULL OR ordered_on <= " ~ (as_of or today) ~ ")" %}
    FROM (
{{ lines }}
    ) AS order_lines
{% if recent and not as_of %}
    CROSS JOIN (
        SELECT MAX(ordered_on) AS latest
        FROM (
{{ lines }}
        ) AS order_lines
        WHERE {{ counted }} AND paid >= 0
    ) AS reference_day
{% endif %}
    WHERE {{ counted }}
    GROUP BY customer_id

-- name: rfm/attributes
{# More `columns` of the orders for each customer: the total of those that are summed, and of the
   others the one value that the customer's rows have, if they agree. #}
SELECT
    customer_id AS {{ key | quote }}
{%- for name, is_summed in columns.items() %}
{% set value = "carried" ~ loop.index %},
{% if is_summed %}
    SUM(CASE WHEN {{ recent ~ " AND " if recent }}{{ sql.is_finite(value) }} THEN {{ value }} ELSE 0 END) AS {{ name | quote }}
{%- else %}
    CASE WHEN MIN({{ value }}) = MAX({{ value }}) THEN MIN({{ value }}) END AS {{ name | quote }}
{%- endif %}
{%- endfor %}

{% include "rfm/by_customer" %}

-- name: rfm/doubts
{# The day of the latest purchase, and the rows that do not count in full. #}
SELECT
    MAX(CASE WHEN customer_id IS NOT NULL AND paid >= 0 AND ordered_on <= {{ as_of or today }} THEN ordered_on END) AS latest,
    COUNT(CASE WHEN customer_id IS NULL THEN 1 END) AS anonymous,
    COUNT(CASE WHEN ordered_on IS NULL THEN 1 END) AS undated,
    COUNT(CASE WHEN ordered_on > {{ today }} THEN 1 END) AS postdated,
    COUNT(unpriced) AS unpriced
FROM (
{{ lines }}
) AS order_lines

-- name: rfm/names
{# Each segment's name, such as "Dormant high value", unless the user has `given` it a label.
   `centers` has a row for each cluster and dimension: recency, frequency and monetary value.
   A segment is lapsing if it is late beside all customers, or for how often it has bought. #}
{% set contrasts = [("more recent", "less recent"), ("fewer orders", "more orders"), ("lower spend", "higher spend")] %}
{# Recencies are compared after adding a week, so that 1 and 3 days are not far apart. #}
{% set ratio = "(days + 7) / (least_days + 7)" %}
{% macro contrast(i) %}
CASE WHEN offset{{ i }} > low{{ i }} OR span{{ i }} = 0 AND nth = 1 THEN '{{ contrasts[i - 1][1] }}' ELSE '{{ contrasts[i - 1][0] }}' END
{%- endmacro %}
SELECT
    named.cluster_id,
    CASE
        WHEN own.given = 1 THEN own.label
        WHEN taken.label IS NULL THEN name
        ELSE CONCAT(name, ' (', CAST(named.cluster_id AS {{ dialect.text_type }}), ')')
    END AS label
FROM (
    SELECT
        cluster_id,
{# Two segments of one name are told apart by their largest difference. More are numbered. #}
        CASE WHEN alike = 1 THEN plain ELSE CONCAT(plain, ' (', CASE
            WHEN alike > 2 THEN CAST(nth AS {{ dialect.text_type }})
            WHEN span1 >= span2 AND span1 >= span3 THEN {{ contrast(1) }}
            WHEN span2 >= span3 THEN {{ contrast(2) }}
            ELSE {{ contrast(3) }}
        END, ')') END AS name
    FROM (
        SELECT
            cluster_id, plain,
{% for i in (1, 2, 3) %}
            offset{{ i }}, MIN(offset{{ i }}) OVER (PARTITION BY plain) AS low{{ i }},
            MAX(offset{{ i }}) OVER (PARTITION BY plain) - MIN(offset{{ i }}) OVER (PARTITION BY plain) AS span{{ i }},
{% endfor %}
            COUNT(*) OVER (PARTITION BY plain) AS alike,
            ROW_NUMBER() OVER (PARTITION BY plain ORDER BY cluster_id) AS nth
        FROM (
            SELECT
                cluster_id, offset1, offset2, offset3,
                CONCAT(
                    CASE
                        WHEN days > 365 THEN 'Dormant'
                        WHEN {{ ratio }} < 2 OR offset1 <= 0 AND days < most_days / 2 THEN 'Active'
                        WHEN {{ ratio }} >= 3 AND (offset1 >= 1 OR days >= 0.75 * most_days) THEN 'Dormant'
                        WHEN offset1 >= 0.5 OR offset2 >= 0.4 THEN 'Lapsing'
                        ELSE 'Occasional'
                    END,
                    CASE WHEN ABS(offset3) < 0.4 THEN ' mid value' WHEN offset3 > 0 THEN ' high value' ELSE ' low value' END
                ) AS plain
            FROM (
                SELECT *, MIN(days) OVER () AS least_days, MAX(days) OVER () AS most_days
                FROM (
                    SELECT
                        cluster_id,
{% for i in (1, 2, 3) %}
                        MAX(CASE axes.dimension WHEN {{ i }} THEN COALESCE((coordinate * scale + shift - mean) / NULLIF(deviation, 0), 0) END) AS offset{{ i }},
{% endfor %}
                        MAX(CASE axes.dimension WHEN 1 THEN coordinate * scale + shift END) AS days
                    FROM {{ centers | nest(20) }} AS centers
                    JOIN {{ axes | nest(20) }} AS axes ON axes.dimension = centers.dimension
                    GROUP BY cluster_id
                ) AS placed
            ) AS compared
        ) AS worded
    ) AS grouped
) AS named
JOIN {{ labels | nest }} AS own ON own.cluster_id = named.cluster_id
LEFT JOIN {{ labels | nest }} AS taken ON taken.given = 1 AND taken.label = name
