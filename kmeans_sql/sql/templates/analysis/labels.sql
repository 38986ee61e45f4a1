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
