{# A row if the columns repeat a value or hold a NULL. #}
SELECT 1 AS found
FROM {{ relation }} AS source
GROUP BY {{ names | join(", ") }}
HAVING COUNT(*) > 1{% for name in names %} OR {{ name }} IS NULL{% endfor %}

ORDER BY found
{{ sql.first_rows(1) }}
