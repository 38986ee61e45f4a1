{# The keys whose cluster differs between two relations, in each of which they are unique.
   A row without a cluster counts as absent. `keys` are quoted names that both relations have. #}
SELECT
{% for key in keys %}
    COALESCE(later.{{ key }}, earlier.{{ key }}) AS key{{ loop.index }},
{% endfor %}
    earlier.cluster_id AS from_cluster_id,
    later.cluster_id AS to_cluster_id
FROM {{ after }} AS later
FULL JOIN {{ before }} AS earlier
    ON {% for key in keys %}{{ " AND " if not loop.first }}later.{{ key }} = earlier.{{ key }}{% endfor %}

WHERE COALESCE(earlier.cluster_id, 0) <> COALESCE(later.cluster_id, 0)
