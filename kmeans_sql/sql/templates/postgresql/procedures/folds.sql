{# The driver's nested folds, for a loop that has the centres in v_centers. The loop reads the
   relation `name`, which is the points or their innermost fold. Those under it wait under other
   names, so that a static statement can read them all. #}
{% from "procedures/parts.sql" import pragma %}
{% set depths, share = range(4), 0.22 %}

{% macro declare_folds() %}
v_previous float8[];
v_step float8;
v_travel float8 := 0;
v_depth integer := 0;
-- For each depth from 0: its rows, and the travel of the centres that it is exact for.
v_sizes bigint[];
v_limits float8[];
v_margin float8;
-- The rows that a fold keeps for each unit of its margin.
v_density float8;
{%- endmacro %}

{% macro begin_folds(name, points, weight, xs) %}
CREATE TEMPORARY VIEW {{ name }} AS SELECT {{ weight }} AS w, {{ xs | join(", ") }} FROM {{ points }};
{{ pragma(name, ["w float8", xs | join(" float8, ") ~ " float8"]) }}
v_sizes[0] := (SELECT COUNT(*) FROM {{ points }});
{%- endmacro %}

{% macro apart(a, b, xs) %}
SQRT({% for _ in xs %}{{ " + " if not loop.first }}({{ a }}[{{ loop.index }}] - {{ b }}[{{ loop.index }}]) ^ 2{% endfor %})
{%- endmacro %}

{% macro rename(table, to) %}ALTER TABLE {{ table }} RENAME TO {{ to.partition(".")[2] }};{% endmacro %}

{% macro unfold(name, condition) %}
WHILE v_depth > 0{{ " AND " ~ condition if condition }} LOOP
    DROP TABLE {{ name }};
    v_depth := v_depth - 1;
    CASE v_depth
{% for depth in depths %}
        WHEN {{ depth }} THEN {{ rename(name ~ depth, name) }}
{% endfor %}
    END CASE;
END LOOP;
{%- endmacro %}

{# `make` creates the table `name`_next, a fold of `name` by v_margin. It is indented by 8. #}
{% macro refold(name, make, k, xs) %}
-- Points with no rival centre within a margin keep their cluster until the two fastest centres
-- have travelled that far. Meanwhile, one weighted row for each cluster stands in for them, exactly.
SELECT SUM(moved) INTO v_step
FROM (
    SELECT {{ apart("v_previous[id]", "v_centers[id]", xs) }} AS moved
    FROM generate_series(1, {{ k }}) AS id
    ORDER BY moved DESC LIMIT 2
) AS fastest;
v_previous := v_centers;
v_travel := v_travel + COALESCE(v_step, 0);
{{ unfold(name, "v_travel >= v_limits[v_depth]") }}
IF v_depth < {{ depths | length }} AND v_sizes[v_depth] > {{ dialect.cheap_rows }} THEN
    -- Until a fold has shown the density, the gaps between neighbouring centres suggest it.
    v_margin := COALESCE({{ share }} * v_sizes[v_depth] / v_density, (
        SELECT {{ (2 * share / (xs | length) ** 0.5) | round(3) }} * AVG(gap)
        FROM (
            SELECT MIN({{ apart("v_centers[a]", "v_centers[b]", xs) }}) AS gap
            FROM generate_series(1, {{ k }}) AS a JOIN generate_series(1, {{ k }}) AS b ON a <> b
            GROUP BY a
        ) AS neighbours
    ));
    IF v_margin > 2 * v_step THEN
        {{ make }}
        CASE v_depth
{% for depth in depths %}
            WHEN {{ depth }} THEN {{ rename(name, name ~ depth) }}
{% endfor %}
        END CASE;
        {{ rename(name ~ "_next", name) }}
        v_depth := v_depth + 1;
        v_sizes[v_depth] := (SELECT COUNT(*) FROM {{ name }});
        v_limits[v_depth] := LEAST(v_travel + v_margin, v_limits[v_depth - 1]);
        v_density := GREATEST(v_sizes[v_depth] / v_margin, v_density / 4);
    END IF;
END IF;
{%- endmacro %}

{% macro end_folds(name) %}
{{ unfold(name, "") }}
DROP VIEW {{ name }};
{%- endmacro %}
