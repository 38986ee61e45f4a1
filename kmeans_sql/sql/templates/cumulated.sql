{# Each value `v` on each `axis`, with the weight `reached` from the lowest value up to it and the
   `total` weight, within the `groups`. To `measure`, the points' cost is summed too. #}
{% set group = (groups + ["axis"]) | join(", ") %}
SELECT
    {{ group }}, v,{{ " cost," if measure }}
    SUM(w) OVER (PARTITION BY {{ group }} ORDER BY v ROWS UNBOUNDED PRECEDING) AS reached,
    SUM(w) OVER (PARTITION BY {{ group }}) AS total
FROM (
    SELECT {{ group }}, v, SUM(w) AS w{{ ", SUM(w * cost) AS cost" if measure }}
    FROM (
        SELECT
            {{ group }}, {{ "w" if weighted else 1.0 | literal ~ " AS w" }},{{ " cost," if measure }}
            CASE axis{% for x in xs %} WHEN {{ loop.index }} THEN {{ x }}{% endfor %} END AS v
        FROM {{ points | nest(8) }} AS points
        CROSS JOIN {{ sql.series(xs | length, "axes", "axis") }}
    ) AS unpivoted
    GROUP BY {{ group }}, v
) AS merged
