-- name: centers/median
{# Update: each cluster's weight, its cost if that was measured, and its median on each axis.
   Where exactly half of the weight lies on either side, the median is midway between two values.
   `gap` is the most that any such two are apart. #}
{% set groups = ["fit", "cluster"] if batch else ["cluster"] %}
{% set group = groups | join(", ") %}
{% set points = "(\n" ~ assigned ~ dialect.fence ~ "\n)" %}
{% set cumulated %}{% include "cumulated" %}{% endset %}
SELECT
    {{ "fit" if batch else "0 AS fit" }},
    cluster,
    MAX(total) AS weight,
    {{ "MAX(cost)" if measure else "0" }} AS cost,
    MAX(high - low) AS gap
{%- for x in xs %},
    MAX(CASE axis WHEN {{ loop.index }} THEN (low + high) / 2 END) AS {{ x }}
{%- endfor %}

FROM (
    SELECT
        {{ group }}, axis, MAX(total) AS total,{{ " SUM(cost) AS cost," if measure }}
        MIN(CASE WHEN reached >= total * {{ (0.5 - rounding) | literal }} THEN v END) AS low,
        MIN(CASE WHEN reached > total * {{ (0.5 + rounding) | literal }} THEN v END) AS high
    FROM (
        {{ cumulated | nest(8) }}
    ) AS cumulated
    GROUP BY {{ group }}, axis
) AS middles
GROUP BY {{ group }}

-- name: centers/unweighted_median
{# The columns of `centers/median`, from the engine's own aggregate. #}
SELECT
    {{ "fit" if batch else "0 AS fit" }},
    cluster,
    {{ sql.count() }} AS weight,
    {{ "SUM(cost)" if measure else "0" }} AS cost,
    0 AS gap
{%- for x in xs %},
    PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY {{ x }}) AS {{ x }}
{%- endfor %}

FROM (
    {{ assigned | nest }}{{ dialect.fence }}
) AS assigned
GROUP BY {{ "fit, " if batch }}cluster

-- name: centers/boxed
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

-- name: centers/boxed_median
{# The columns of `centers/median`, with only the values inside the boxes to sort. #}
{% set spare_rivalled = false %}
{% set assigned %}{% include "centers/boxed" %}{% endset %}
{% include "centers/median" %}

-- name: centers/compress_medians
{# Points with no rival within the bound move into their box. Most land on its corners, where
   equal ones become one row. The others stay as they are. #}
{% set spare_rivalled = true %}
{% set boxed %}{% include "centers/boxed" %}{% endset %}
SELECT {{ "SUM(w)" if weighted else dialect.as_float(sql.count()) }} AS w, {{ xs | join(", ") }}
FROM (
    {{ boxed | nest }}
) AS boxed
GROUP BY {{ xs | join(", ") }}

-- name: centers/inside_boxes
{# The weight of the points by the least reach of a box that has one of their values inside it,
   in the buckets of `gap_histogram`. Values at the centre itself are equal, so they do not count. #}
{% set offsets = [] %}
{% for offset in numbered("offset", xs | length) %}
{{- offsets.append("CASE WHEN " ~ offset ~ " > 0 THEN " ~ offset ~ " ELSE " ~ 1e200 | literal ~ " END") or "" -}}
{% endfor %}
SELECT bucket, SUM(w) AS weight
FROM (
    SELECT w, FLOOR(4 * {{ sql.ln(sql.least(offsets)) }}) AS bucket
    FROM (
        SELECT
            w
{%- for x in xs %}
{% set center = sql.pick("cluster", centers | map(attribute=loop.index0) | map("literal") | list) %},
            ABS({{ x }} - {{ center }}) AS offset{{ loop.index }}
{%- endfor %}

        FROM (
            {{ assigned | nest(12) }}{{ dialect.fence }}
        ) AS assigned{{ dialect.fence }}
    ) AS measured
) AS buckets
GROUP BY bucket
