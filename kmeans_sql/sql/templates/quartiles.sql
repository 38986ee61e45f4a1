{# The quartiles of each axis, as one row of three columns for each. #}
SELECT
{% for x in xs %}
{% for share in (0.25, 0.5, 0.75) %}
    PERCENTILE_CONT({{ share }}) WITHIN GROUP (ORDER BY {{ x }}) AS {{ x }}_{{ loop.index }}{{ "," if not (loop.last and x == xs[-1]) }}
{% endfor %}
{% endfor %}
FROM {{ points | nest }} AS points
