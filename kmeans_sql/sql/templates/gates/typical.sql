{# For each column, in the `published` table and in the `source`: its rows, those that are not
   zero, and the mean logarithm of their magnitudes. #}
{% macro typical(relation, values) %}
{% set count = values | length %}
SELECT
    place, all_rows,
    {{ sql.pick("place", numbered("nonzero", count)) }} AS nonzero,
    {{ sql.pick("place", numbered("size", count)) }} AS size
FROM (
    SELECT
        {{ sql.count() }} AS all_rows
{%- for v in numbered("v", count) %},
        COUNT({{ v }}) AS nonzero{{ loop.index }}, AVG({{ v }}) AS size{{ loop.index }}
{%- endfor %}

    FROM (
        SELECT
{% for value in values %}
            CASE WHEN {{ value }} <> 0 AND {{ sql.is_finite(value) }} THEN {{ sql.ln("ABS(" ~ value ~ ")") }} END AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
        FROM {{ relation }} AS source{{ dialect.fence }}
    ) AS logarithms
) AS figures
CROSS JOIN {{ sql.series(count, "places", "place") }}
{%- endmacro %}
SELECT
    today.place, {{ sql.pick("today.place", names | map("literal") | list) }} AS name,
    earlier.all_rows AS earlier_rows, earlier.nonzero AS earlier_nonzero, earlier.size AS earlier_size,
    today.nonzero, today.size
FROM (
    {{ typical(source, source_values) | nest }}
) AS today
JOIN (
    {{ typical(published, published_values) | nest }}
) AS earlier ON earlier.place = today.place
