SELECT DISTINCT {{ sql.as_text(column, type) }} AS category
FROM {{ relation }} AS source
WHERE {{ column }} IS NOT NULL
ORDER BY category
{{ sql.first_rows(count) }}
