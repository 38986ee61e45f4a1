{# Points with no rival within the margin move into a box around their centre. Most land on its
   corners, where equal ones become one row. The others stay as they are. #}
SELECT {{ "SUM(w)" if weighted else dialect.as_float(sql.count()) }} AS w, {{ xs | join(", ") }}
FROM (
    SELECT
{% if weighted %}
        w,
{% endif %}
{% for x in xs %}
        CASE
            WHEN rival <> cluster THEN {{ x }}
            WHEN {{ x }} < c{{ loop.index }} - {{ reach | literal }} THEN c{{ loop.index }} - {{ reach | literal }}
            WHEN {{ x }} > c{{ loop.index }} + {{ reach | literal }} THEN c{{ loop.index }} + {{ reach | literal }}
            ELSE {{ x }}
        END AS {{ x }}{{ "," if not loop.last }}
{% endfor %}
    FROM (
        SELECT
            {{ "w, " if weighted }}{{ xs | join(", ") }}, rival, cluster
{%- for x in xs %},
            {{ sql.pick("cluster", centers | map(attribute=loop.index0) | map("literal") | list) }} AS c{{ loop.index }}
{%- endfor %}

        FROM (
            {{ assigned | nest(12) }}{{ dialect.fence }}
        ) AS assigned{{ dialect.fence }}
    ) AS matched
) AS clamped
GROUP BY {{ xs | join(", ") }}
