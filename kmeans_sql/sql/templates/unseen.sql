{# For each feature, the rows whose value is none of its levels. #}
SELECT
{% for feature in features %}
    SUM(CASE WHEN {{ sql.as_text(feature.column | quote, feature.type) }} NOT IN ({{ feature.levels | map("literal") | join(", ") }}) THEN 1 END) AS unseen{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }} AS source
