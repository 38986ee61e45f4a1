{# The number of rows that repeat a value of the columns or hold a NULL. #}
{% if names | length == 1 %}
SELECT {{ sql.count() }} - COUNT(DISTINCT {{ names[0] }}) AS repeated
FROM {{ relation }} AS source
{% else %}
SELECT (SELECT {{ sql.count() }} FROM {{ relation }} AS source) - {{ sql.count() }} AS repeated
FROM (
    SELECT DISTINCT {{ names | join(", ") }}
    FROM {{ relation }} AS source
    WHERE {{ names | join(" IS NOT NULL AND ") }} IS NOT NULL
) AS different
{% endif %}
