-- name: scaling
{# Each dimension's shift, scale, mean, deviation and fill, from the rows of `statistics`.

   A column's weight `stretches` its axes.

   Distances do not depend on the shift unless they are angles. So it is one that costs no
   precision: the stored one while that lies among the values, else the end of their range if
   that is far from zero.

   Sums differ in their last bits with the order of the rows. If every figure agrees with the
   stored one to seven digits, `changed` is 0 and the stored figures stand. #}
{% set figures = ["shift", "scale", "mean", "deviation", "fill"] %}
{% set origin = {"none": "0", "zscore": "mean", "minmax": "low", "robust": "q2"}[method] %}
{# A middle half within rounding of nothing, as between a value and a mean that fills in for it. #}
{% set narrow = "q3 - q1 <= " ~ 1e-14 | literal ~ " * ABS(q2) + " ~ (2 * tiny) | literal %}
{% set unit = {"none": "1", "zscore": "deviation", "minmax": "high - low", "robust": "CASE WHEN " ~ narrow ~ " THEN deviation ELSE q3 - q1 END"}[method] %}
{% macro unless_category(value, category) %}
{{ "CASE WHEN dimension IN (%s) THEN %s ELSE %s END" % (categories | join(", "), category | literal, value) if categories else value }}
{%- endmacro %}
SELECT
    dimension
{%- for figure in figures %},
    CASE WHEN changed = 0 THEN stored_{{ figure }} ELSE {{ figure }} END AS {{ figure }}
{%- endfor %},
    changed
FROM (
    SELECT
        *,
        MAX(CASE
            WHEN ABS(scale - stored_scale) <= {{ 1e-7 | literal }} * scale
{% for figure in ["shift", "mean", "deviation"] %}
                AND ABS({{ figure }} - stored_{{ figure }}) <= {{ 1e-7 | literal }} * deviation + {{ 1e-15 | literal }} * ABS({{ figure }})
{% endfor %}
            THEN 0 ELSE 1
        END) OVER () AS changed
    FROM (
        SELECT
            dimension, mean, deviation, stored_{{ figures | join(", stored_") }},
{% if keep_scaling %}
            stored_shift AS shift, stored_scale AS scale, stored_fill AS fill
{% else %}
{% if angles %}
            COALESCE(NULLIF({{ dialect.as_float(unless_category(origin, 0.0)) }}, 0), {{ tiny | literal }}) AS shift,
{% else %}
            CASE
                WHEN stored_shift BETWEEN low AND high THEN stored_shift
                WHEN low > high - low THEN low
                WHEN -high > high - low THEN high
                ELSE {{ tiny | literal }}
            END AS shift,
{% endif %}
            COALESCE(NULLIF({{ dialect.as_float(unless_category(unit, category_scale)) }}, 0), 1){{ " / " ~ sql.pick("dimension", stretches) if stretches }} AS scale,
            mean AS fill
{% endif %}
        FROM (
            {# A filled value sits at the mean, so it narrows the deviation. #}
            SELECT dimension, low, high, mean, deviation * SQRT({{ dialect.as_float("weight") }} / total) AS deviation
            FROM {{ spreads | nest(12) }} AS spreads
        ) AS today
        LEFT JOIN (
            SELECT dimension AS stored_dimension{% for figure in figures %}, {{ dialect.as_float(figure) }} AS stored_{{ figure }}{% endfor %}

            FROM {{ stored | nest(12) }} AS stored
        ) AS stored ON stored_dimension = dimension
{% if quartiles %}
        LEFT JOIN (
            {{ quartiles | nest(12) }}
        ) AS quartiles ON {{ sql.pick("axis", numeric) }} = dimension
{% endif %}
    ) AS scaled
) AS compared

-- name: quartiles
{# The columns of `weighted_quartiles`, from the engine's own aggregate. #}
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

-- name: weighted_quartiles
{# The quartiles of each axis, interpolated between rows as PERCENTILE_CONT does. The weight is cut
   into rows of one `unit`, and each of those is read at its middle. The highest value stands in
   where rounding leaves the sum of the weights short. #}
{% set groups, measure = [], false %}
{% set cumulated %}{% include "cumulated" %}{% endset %}
SELECT axis{% for i in (1, 2, 3) %}, low{{ i }} + fraction{{ i }} * (high{{ i }} - low{{ i }}) AS q{{ i }}{% endfor %}

FROM (
    SELECT
        axis
{%- for i in (1, 2, 3) %}
{% set place = "gaps * %d / 4" % i %},
        MAX({{ place }} - FLOOR({{ place }})) AS fraction{{ i }},
        COALESCE(MIN(CASE WHEN reached > (FLOOR({{ place }}) + {{ 0.5 | literal }}) * unit THEN v END), MAX(v)) AS low{{ i }},
        COALESCE(MIN(CASE WHEN reached > (FLOOR({{ place }}) + {{ 1.5 | literal }}) * unit THEN v END), MAX(v)) AS high{{ i }}
{%- endfor %}

    FROM (
        SELECT axis, v, reached, unit, FLOOR(total / unit - {{ 0.5 | literal }}) AS gaps
        FROM (
            {{ cumulated | nest(12) }}
        ) AS cumulated
        CROSS JOIN (
{% if weighted %}
            SELECT MIN(CASE WHEN w < 1 THEN w ELSE 1 END) AS unit FROM {{ points | nest(12) }} AS points
{% else %}
            SELECT {{ 1.0 | literal }} AS unit
{% endif %}
        ) AS units
    ) AS counted
    GROUP BY axis
) AS neighbours

-- name: cumulated
{# Each value `v` on each `axis`, with the weight `reached` from the lowest value up to it and the
   `total` weight, within the `groups`. To `measure`, the points' cost is summed too. #}
{% set group = (groups + ["axis"]) | join(", ") %}
SELECT
    {{ group }}, v,{{ " cost," if measure }}
    SUM(w) OVER (PARTITION BY {{ group }} ORDER BY v ROWS UNBOUNDED PRECEDING) AS reached,
    SUM(w) OVER (PARTITION BY {{ group }}) AS total
FROM (
    SELECT {{ group }}, v, SUM(w) AS w{{ ", SUM(w * cost) AS cost" if measure }}
    FROM (
        SELECT
            {{ group }}, {{ "w" if weighted else 1.0 | literal ~ " AS w" }},{{ " cost," if measure }}
            CASE axis{% for x in xs %} WHEN {{ loop.index }} THEN {{ x }}{% endfor %} END AS v
        FROM {{ points | nest(8) }} AS points
        CROSS JOIN {{ sql.series(xs | length, "axes", "axis") }}
    ) AS unpivoted
    GROUP BY {{ group }}, v
) AS merged
