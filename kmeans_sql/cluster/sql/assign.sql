-- name: assign
{# The assignment step: each point with its nearest centre as `cluster`.

   The kernel gives a point one score for each centre, |c|²/2 - x·c, and the least score wins.
   Each later centre is handicapped by a rounding error, so a tie goes to the first.

   Put no WHERE directly on the result: planners push it down and copy every score into it. #}
SELECT
    {{ columns }},
{% if cost %}
    {{ cost }} AS cost,
{% endif %}
    {{ kernel.null_safe(sql.first_least(kernel.scores, kernel.ids, "best")) }} AS cluster
FROM (
    SELECT *, {{ sql.least(kernel.scores) }} AS best
    FROM (
        {{ kernel.scored(points, columns) | nest(8) }}
    ) AS scored
) AS ranked

-- name: assign_by_distance
{# The same where the scores are distances. `reach` is the least of them plus rounding error, and
   the first centre within reach wins. #}
SELECT
    {{ columns }},
{% if cost %}
    {{ cost }} AS cost,
{% endif %}
    CASE{% for id in kernel.ids %} WHEN s{{ id }} <= reach THEN {{ id }}{% endfor %} END AS cluster
FROM (
    SELECT
        {{ columns }}, {{ kernel.scores | join(", ") }},
{% if cost %}
        {{ sql.least(kernel.scores) }} AS best,
{% endif %}
        {{ sql.tie_reach(sql.least(kernel.scores), kernel.xs, rounding) }} AS reach
    FROM (
        {{ kernel.scored(points, columns) | nest(8) }}
    ) AS scored{{ dialect.fence }}
) AS reached

-- name: assign_with_rival
{# For pruning. `limits` has the score up to which each centre is within the bound of the nearest.
   `cluster` is the first such centre and `rival` the last, so they differ if the point may move. #}
SELECT
    {{ columns }},
    CASE{% for id, limit in limits.items() | reverse %} WHEN s{{ id }} <= {{ limit }} THEN {{ id }}{% endfor %} END AS rival,
    CASE{% for id, limit in limits.items() %} WHEN s{{ id }} <= {{ limit }} THEN {{ id }}{% endfor %} END AS cluster
FROM (
    SELECT
        {{ columns }}, {{ kernel.scores | join(", ") }}
{%- for name, value in terms.items() %},
        {{ value }} AS {{ name }}
{%- endfor %}

    FROM (
        {{ kernel.scored(points, columns) | nest(8) }}
    ) AS scored{{ dialect.fence }}
) AS reached
