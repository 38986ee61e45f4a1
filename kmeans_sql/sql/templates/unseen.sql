{# For each feature, the rows whose value is none of its levels. #}
SELECT
{% for feature in features %}
{% set column = feature.column | quote %}
    SUM(CASE WHEN {{ feature.level_tests(dialect, column) | join(" OR ") }} THEN NULL WHEN {{ column }} IS NOT NULL THEN 1 END) AS unseen{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }} AS source
