{# The keys whose cluster differs between two relations, and those that fail to identify a row.
   One grouping answers both questions, where a join would need a check of each side first.
   A row without a cluster counts as absent. `keys` are quoted names that both relations have. #}
{% set aliases = numbered("key", keys | length) %}
{% set unnamed = aliases | join(" IS NULL OR ") ~ " IS NULL" %}
SELECT
    {{ aliases | join(", ") }},
    NULLIF(MAX(earlier), 0) AS from_cluster_id,
    NULLIF(MAX(later), 0) AS to_cluster_id,
    CASE WHEN {{ unnamed }} THEN 2 ELSE 1 END * COUNT(earlier) AS rows_before,
    CASE WHEN {{ unnamed }} THEN 2 ELSE 1 END * COUNT(later) AS rows_after
FROM (
{% for relation in [before, after] %}
{% set present, absent = "COALESCE(cluster_id, 0)", "CAST(NULL AS INTEGER)" %}
    SELECT
{% for key in keys %}
        {{ key }} AS {{ aliases[loop.index0] }},
{% endfor %}
        {{ present if loop.first else absent }} AS earlier,
        {{ absent if loop.first else present }} AS later
    FROM {{ relation | nest }} AS side
{% if loop.first %}
    UNION ALL
{% endif %}
{% endfor %}
) AS sides
GROUP BY {{ aliases | join(", ") }}
HAVING COALESCE(MAX(earlier), 0) <> COALESCE(MAX(later), 0)
    OR COUNT(earlier) > 1 OR COUNT(later) > 1 OR {{ unnamed }}
