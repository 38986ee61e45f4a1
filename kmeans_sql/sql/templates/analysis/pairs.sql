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
