{# Each cluster's weight, distances, squared errors and mean, all from differences to its centre. #}
{% set times = "w * " if weighted else "" %}
{% set weight = "SUM(w)" if weighted else sql.count() %}
{% set cs = numbered("c", xs | length) %}
SELECT
    0 AS fit,
    cluster,
    {{ weight }} AS weight,
    SUM({{ times }}distance) AS distances,
    SUM({{ times }}distance * distance) AS sse,
    SUM({{ times }}squared) AS squares
{%- for x in xs %},
    SUM({{ times }}({{ x }} - {{ cs[loop.index0] }})) / {{ weight }} AS {{ x }}
{%- endfor %}

FROM (
    SELECT
        {{ "w, " if weighted }}cluster, {{ (xs + cs) | join(", ") }},
        {{ metric.published(dialect, xs, cs) }} AS distance,
        {{ sql.squared_distance(xs, cs) }} AS squared
    FROM (
        SELECT
            {{ "w, " if weighted }}cluster, {{ xs | join(", ") }}
{%- for coordinates in axes %},
            {{ sql.pick("cluster", coordinates | map("literal") | list) }} AS c{{ loop.index }}
{%- endfor %}

        FROM (
            {{ assigned | nest(12) }}{{ dialect.fence }}
        ) AS assigned{{ dialect.fence }}
    ) AS matched{{ dialect.fence }}
) AS measured
GROUP BY cluster
