{# The assigned points, each moved into the box around its centre. Those with a rival may be spared. #}
SELECT
    {{ "w, " if weighted }}cluster
{%- for x in xs %}
{% set low, high = "c" ~ loop.index ~ " - extent", "c" ~ loop.index ~ " + extent" %},
    CASE {{ "WHEN rival <> cluster THEN " ~ x ~ " " if spare_rivalled }}WHEN {{ x }} < {{ low }} THEN {{ low }} WHEN {{ x }} > {{ high }} THEN {{ high }} ELSE {{ x }} END AS {{ x }}
{%- endfor %}

FROM (
    SELECT
        {{ "w, " if weighted }}{{ "rival, " if spare_rivalled }}cluster, {{ xs | join(", ") }},
        {{ sql.pick("cluster", reaches | map("literal") | list) }} AS extent
{%- for x in xs %},
        {{ sql.pick("cluster", centers | map(attribute=loop.index0) | map("literal") | list) }} AS c{{ loop.index }}
{%- endfor %}

    FROM (
        {{ assigned | nest(8) }}{{ dialect.fence }}
    ) AS assigned{{ dialect.fence }}
) AS matched
