-- name: choose_k/spread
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

-- name: choose_k/shuffle
{# The points, numbered in a random order that depends on their values alone. #}
SELECT ROW_NUMBER() OVER (ORDER BY {{ sql.uniform(a, b) }}, {{ xs | join(", ") }}) AS id, w, h, {{ xs | join(", ") }}
FROM {{ points | nest }} AS points

-- name: choose_k/labels
{# Each point's cluster in several fits. Points that no fit separates share an `atom`. #}
{% set ks = numbered("k", assignments | length) | join(", ") %}
SELECT DENSE_RANK() OVER (ORDER BY {{ ks }}) AS atom, id, w, {{ xs | join(", ") }}, {{ ks }}
FROM (
    SELECT
        id, w, {{ xs | join(", ") }}
{%- for assigned in assignments %},
        SUM(CASE WHEN fit = {{ loop.index }} THEN cluster ELSE 0 END) AS k{{ loop.index }}
{%- endfor %}

    FROM (
{% for assigned in assignments %}
        {{ "UNION ALL " if not loop.first }}SELECT {{ loop.index }} AS fit, id, w, {{ xs | join(", ") }}, cluster
        FROM (
            {{ assigned | nest(12) }}
        ) AS assigned
{% endfor %}
    ) AS fits
    GROUP BY id, w, {{ xs | join(", ") }}
) AS labelled

-- name: choose_k/pairs
{# The summed distance from each point to each atom. This is the only step over all pairs. #}
{% set ks = numbered("k", fits) %}
SELECT
    own.id, own.w, sums.total, atoms.weight
{%- for k in ks %},
    own.{{ k }} AS own_{{ k }}, atoms.{{ k }}
{%- endfor %}

FROM (
    SELECT a.id, b.atom, SUM(b.w * ({{ distance }})) AS total
    FROM {{ points }} AS a
    CROSS JOIN {{ points }} AS b
    GROUP BY a.id, b.atom
) AS sums
JOIN {{ points }} AS own ON own.id = sums.id
JOIN (
    SELECT atom, SUM(w) AS weight, {{ ks | join(", ") }}
    FROM {{ points }} AS points
    GROUP BY atom, {{ ks | join(", ") }}
) AS atoms ON atoms.atom = sums.atom

-- name: choose_k/silhouette
{# The mean silhouette of one fit. `a` is a point's mean distance to the rest of its cluster, and
   `b` that to the nearest other cluster. A lone row has no `a`, and scores 0. If all rows
   are alone, there is no silhouette.

   A point's own weight is no part of "the rest". A weight above `unit` is that of equal rows,
   of which only one is the point itself. #}
SELECT
    CASE WHEN COUNT(a) > 0 THEN SUM(w * CASE WHEN a < b THEN 1 - a / b WHEN a > b THEN b / a - 1 ELSE 0 END) / SUM(w) END AS score
FROM (
    SELECT
        w,
        SUM(CASE WHEN own = cluster AND weight > itself THEN total / (weight - itself) END) AS a,
        MIN(CASE WHEN own <> cluster THEN total / weight END) AS b
    FROM (
        SELECT
            id, w, own_k{{ fit }} AS own, k{{ fit }} AS cluster,
            CASE WHEN w <= {{ unit | literal }} THEN w ELSE 1 END AS itself,
            SUM(total) AS total,
            SUM(weight) AS weight
        FROM {{ points }} AS pairs
        GROUP BY id, w, own_k{{ fit }}, k{{ fit }}
    ) AS clusters
    GROUP BY id, w
) AS points

-- name: choose_k/covariance
{# The weighted mean of the product of each pair of axes, measured from `mean`. #}
SELECT
{% for i, j in pairs %}
    SUM(w * ({{ xs[i] }} - {{ mean[i] | literal }}) * ({{ xs[j] }} - {{ mean[j] | literal }})) / SUM(w) AS v{{ loop.index }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ points }} AS points

-- name: choose_k/reference
{# Sets of points spread evenly over a box, one for each `part`. The sample lends only its hashes. #}
SELECT
    part, {{ 1.0 | literal }} AS w, h
{%- for side in sides %},
    {{ side | literal }} * ({{ sql.uniform("multiplier" ~ loop.index, offsets[loop.index0]) }} - {{ 0.5 | literal }}) AS {{ xs[loop.index0] }}
{%- endfor %}

FROM (SELECT h FROM {{ points }} AS points WHERE id <= {{ size }}) AS hashes
CROSS JOIN {{ sql.inline_table(parts, "parts", ["part"] + numbered("multiplier", sides | length)) }}
