{# The columns of weighted_quartiles.sql, from the engine's own aggregate. #}
SELECT
    axis
{%- for quarter in (1, 2, 3) %},
    {{ sql.pick("axis", numbered("q%d_" % quarter, xs | length)) }} AS q{{ quarter }}
{%- endfor %}

FROM (
    SELECT
{% for x in xs %}
{% set axis = loop.index %}
{% for quarter in (1, 2, 3) %}
        PERCENTILE_CONT({{ quarter / 4 }}) WITHIN GROUP (ORDER BY {{ x }}) AS q{{ quarter }}_{{ axis }}{{ "," if not (loop.last and x == xs[-1]) }}
{% endfor %}
{% endfor %}
    FROM {{ points | nest }} AS points
) AS figures
CROSS JOIN {{ sql.series(xs | length, "axes", "axis") }}
