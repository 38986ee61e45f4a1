{# Update: each cluster's weight and mean, and its cost if that was measured. #}
{% set times = "w * " if weighted else "" %}
{% set weight = "SUM(w)" if weighted else sql.count() %}
SELECT
    {{ "fit" if batch else "0 AS fit" }},
    cluster,
    {{ weight }} AS weight,
    {{ "SUM(" ~ times ~ "cost)" if measure else "0" }} AS cost
{%- for x in xs %},
    SUM({{ times }}{{ x }}) / {{ weight }} AS {{ x }}
{%- endfor %}

FROM (
    {{ assigned | nest }}
) AS assigned
GROUP BY {{ "fit, " if batch }}cluster
