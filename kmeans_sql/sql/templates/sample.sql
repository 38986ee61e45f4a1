{# A point is kept with a chance that grows with its weight and its distance from the mean,
   so far-out points are never lost. Its new weight makes up for those that were dropped. #}
SELECT {{ "w" if weighted else 1.0 | literal }} / {{ sql.least(["chance", 1.0 | literal]) }} AS w, h, {{ xs | join(", ") }}
FROM (
    SELECT
        {{ "w, " if weighted }}h, {{ xs | join(", ") }},
        {{ "w * " if weighted }}({{ even | literal }}
        {%- if mean %} + {{ far | literal }} * ({{ sql.squared_distance(mean | list, mean.values() | map("literal") | list) }}){% endif %}) AS chance
    FROM {{ points | nest }} AS points
) AS chances
WHERE {{ sql.uniform(a, b) }} < chance
