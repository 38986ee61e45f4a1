{# Each dimension's shift, scale, mean, deviation and fill, from the rows of census.sql.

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
            COALESCE(NULLIF({{ dialect.as_float(unless_category(unit, category_scale)) }}, 0), 1) AS scale,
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
