-- name: assign_stacked
{# The assignment with all of a point's scores in one list. Lists score three times as fast as
   arrays. #}
SELECT
    {{ columns }},
{% if cost %}
    {{ cost }} AS cost,
{% endif %}
{% if kernel.dot_error %}
    {{ kernel.null_safe("list_position(scores, best)") }} AS cluster
{% else %}
    list_position(list_transform(scores, lambda s: s <= reach), true) AS cluster
{% endif %}
FROM (
    SELECT {{ columns }}, scores, list_min(scores) AS best{{ ", " ~ sql.tie_reach("best", kernel.xs, rounding) ~ " AS reach" if not kernel.dot_error }}
    FROM (
        SELECT {{ columns }}, list_transform({{ kernel.stack }}, lambda c: {{ kernel.score("c") }}) AS scores
        FROM {{ kernel.packed(points) | nest(8) }}
{% if kernel.table %}
        CROSS JOIN {{ kernel.table | nest(8) }}
{% endif %}
    ) AS scored
) AS ranked

-- name: distance_by_list
{# Ends the SELECT of `score`. #}
list_distance(packed, {{ sql.packed_literal(centers) }}[cluster]) AS distance
FROM (
    {{ assigned | nest }}
) AS assigned
