{# The orders under fixed names. Decimals add up to the same total in any order; floats do not. #}
SELECT
    {{ customer }} AS customer_id,
{% if order %}
    {{ order }} AS order_id,
{% endif %}
    CAST({{ date }} AS DATE) AS ordered_on,
    CASE WHEN {{ sql.is_finite(amount) }} THEN CAST({{ exact_amount }} AS DECIMAL(18, 4)) ELSE 0 END AS paid
FROM {{ origin }}
{%- if where %}

WHERE (
{{ where }}
)
{%- endif %}
