{# The distinct points farthest from their centres. Costs are compared to 9 digits of the
   logarithm, so that rounding does not decide between equally far points. #}
SELECT {{ xs | join(", ") }}
FROM (
    {{ assigned | nest }}{{ dialect.fence }}
) AS assigned
WHERE cost > 0
{% if distinct %}
GROUP BY {{ xs | join(", ") }}
{% endif %}
ORDER BY FLOOR({{ 1e9 | literal }} * {{ sql.ln("MAX(cost)" if distinct else "cost") }} + {{ 0.5 | literal }}) DESC, {{ xs | join(", ") }}
{{ sql.first_rows(count) }}
