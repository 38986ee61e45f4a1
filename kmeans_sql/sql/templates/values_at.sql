{# For each axis, the value at which the weight, summed from the lowest value up, passes each mark.
   The highest value stands in where rounding leaves the sum short of a mark. #}
{% set groups, measure = [], false %}
{% set cumulated %}{% include "cumulated.sql" %}{% endset %}
SELECT
{% for mark in marks %}
    COALESCE(MIN(CASE WHEN reached > {{ mark | literal }} THEN v END), MAX(v)) AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
FROM (
    {{ cumulated | nest }}
) AS cumulated
GROUP BY axis
ORDER BY axis
