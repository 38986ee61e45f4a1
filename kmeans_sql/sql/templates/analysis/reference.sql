{# Sets of points spread evenly over a box, one for each `part`. The sample lends only its hashes. #}
SELECT
    part, {{ 1.0 | literal }} AS w, h
{%- for side in sides %},
    {{ side | literal }} * ({{ sql.uniform("multiplier" ~ loop.index, offsets[loop.index0]) }} - {{ 0.5 | literal }}) AS {{ xs[loop.index0] }}
{%- endfor %}

FROM (SELECT h FROM {{ points }} AS points WHERE id <= {{ size }}) AS hashes
CROSS JOIN {{ sql.inline_table(parts, "parts", ["part"] + numbered("multiplier", sides | length)) }}
