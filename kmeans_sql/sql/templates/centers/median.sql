{# Update: each cluster's weight, its cost if that was measured, and its median on each axis.
   Where exactly half of the weight lies on either side, the median is midway between two values.
   `gap` is the most that any such two are apart. #}
{% set groups = ["fit", "cluster"] if batch else ["cluster"] %}
{% set group = groups | join(", ") %}
{% set points = "(\n" ~ assigned ~ dialect.fence ~ "\n)" %}
{% set cumulated %}{% include "cumulated.sql" %}{% endset %}
SELECT
    {{ "fit" if batch else "0 AS fit" }},
    cluster,
    MAX(total) AS weight,
    {{ "MAX(cost)" if measure else "0" }} AS cost,
    MAX(high - low) AS gap
{%- for x in xs %},
    MAX(CASE axis WHEN {{ loop.index }} THEN (low + high) / 2 END) AS {{ x }}
{%- endfor %}

FROM (
    SELECT
        {{ group }}, axis, MAX(total) AS total,{{ " SUM(cost) AS cost," if measure }}
        MIN(CASE WHEN reached >= total * {{ (0.5 - rounding) | literal }} THEN v END) AS low,
        MIN(CASE WHEN reached > total * {{ (0.5 + rounding) | literal }} THEN v END) AS high
    FROM (
        {{ cumulated | nest(8) }}
    ) AS cumulated
    GROUP BY {{ group }}, axis
) AS middles
GROUP BY {{ group }}
