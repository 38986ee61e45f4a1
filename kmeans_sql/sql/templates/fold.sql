{# Points with no rival within the margin collapse into one row for each cluster.
   The others stay as they are, equal ones together. #}
{% set times = "w * " if weighted else "" %}
{% set weight = "SUM(w)" if weighted else dialect.as_float(sql.count()) %}
SELECT
    {{ weight }} AS w
{%- if homes is defined %},
    CASE WHEN own_x1 IS NULL THEN cluster END AS home
{%- endif %}
{%- for x in xs %},
    COALESCE(own_{{ x }}, SUM({{ times }}{{ x }}) / {{ weight }}) AS {{ x }}
{%- endfor %}

FROM (
    SELECT
        {{ "w, " if weighted }}{{ xs | join(", ") }}, cluster
{%- for x in xs %},
        CASE WHEN rival <> cluster THEN {{ x }} END AS own_{{ x }}
{%- endfor %}

    FROM (
        {{ assigned | nest(8) }}{{ dialect.fence }}
    ) AS assigned
) AS sorted
GROUP BY cluster{% for x in xs %}, own_{{ x }}{% endfor %}
