{# The rows of a table of centres as the columns of one row, for `assign.sql`. #}
(
    SELECT
        0 AS fit
{%- for id in ids %},
        {% for x in xs %}{{ ", " if not loop.first }}MAX(CASE cluster WHEN {{ id }} THEN {{ x }} END) AS c{{ id }}_{{ loop.index }}{% endfor %}
{%- endfor %}

    FROM {{ centers }} AS listed
    HAVING COUNT(*) > 0
) AS centers
