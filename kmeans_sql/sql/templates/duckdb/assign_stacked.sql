{# assign.sql with all of a point's scores in one list. The statement is as short for any k. #}
{% set dot, first = centers.rounding, "list_position(scores, best)" %}
SELECT
    {{ columns }},
{% if measure %}
    {{ sql.cost("best", xs, dot, metric) }} AS cost,
{% endif %}
{% if dot %}
    {{ sql.unless_gaps(first, xs) if gaps else first }} AS cluster
{% else %}
    list_position(list_transform(scores, lambda s: s <= reach), true) AS cluster
{% endif %}
FROM (
    SELECT {{ columns }}, scores, list_min(scores) AS best{{ ", " ~ sql.tie_reach("best", xs, rounding) ~ " AS reach" if not dot }}
    FROM (
        SELECT {{ columns }}, list_transform({{ centers.stack }}, lambda c: {{ sql.packed_score("c", dot) }}) AS scores
        FROM {{ sql.packed_points(points, xs, gaps) | nest(8) }}
{% if centers.table %}
        CROSS JOIN {{ centers.table | nest(8) }}
{% endif %}
    ) AS scored
) AS ranked
