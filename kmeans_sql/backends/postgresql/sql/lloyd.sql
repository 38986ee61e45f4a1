-- name: procedures/parts
{# A routine's body between dollar quotes, with a tag that the body does not hold. #}
{% macro quoted(tag="body") %}
{% set body = caller() %}
{% set free = namespace(tag=tag) %}
{% for _ in range(body.count("$" ~ tag)) if "$" ~ free.tag ~ "$" in body %}{% set free.tag = free.tag ~ "_" %}{% endfor %}
${{ free.tag }}$
{{ body }}${{ free.tag }}$
{%- endmacro %}

{% macro in_schema(schema) %}
pronamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = {{ schema[-1] | literal if schema else "current_schema()" }})
{%- endmacro %}

{# Tells plpgsql_check of a table that exists only while the routine runs. #}
{% macro pragma(table, columns) %}
PERFORM {{ ("PRAGMA:TABLE: " ~ table ~ " (" ~ columns | join(", ") ~ ")") | literal }};
{%- endmacro %}

{# The driver's update and its farthest points, with each point as an array. #}
{% macro next_centers(update, xs, weights=false) %}
SELECT cluster, {{ "weight, " if weights }}ARRAY[{{ xs | join(", ") }}]
FROM (
    {{ update }}
) AS means
{%- endmacro %}

{% macro spare_points(farthest, xs) %}
SELECT ARRAY[{{ xs | join(", ") }}]
FROM (
    {{ farthest }}
) AS farthest
WHERE gap > 0
{%- endmacro %}

{# One update, from v_centers to v_next. `update` and `farthest` have FOR loop over those two.
   v_empty is left with the clusters that no point was found for and, if asked, v_weights with
   what each centre attracted. #}
{% macro advance(update, farthest, k, weights=false) %}
v_next := v_centers;
v_empty := ARRAY(SELECT generate_series(1, {{ k }}));
{% if weights %}
v_weights := NULL;
FOR v_cluster, v_weight, v_point IN{{ update }}LOOP
    v_weights[v_cluster] := v_weight;
{% else %}
FOR v_cluster, v_point IN{{ update }}LOOP
{% endif %}
    v_next[v_cluster:v_cluster] := ARRAY[v_point];
    v_empty := array_remove(v_empty, v_cluster);
END LOOP;
-- An empty cluster takes the point farthest from its own centre.
IF v_empty <> '{}' THEN
    FOR v_point IN{{ farthest }}LOOP
        EXIT WHEN v_empty = '{}';
        v_next[v_empty[1]:v_empty[1]] := ARRAY[v_point];
        v_empty := v_empty[2:];
    END LOOP;
END IF;
{%- endmacro %}

-- name: procedures/pruning
{# The driver's nested pruning, for a loop that has the centres in v_centers. The loop reads the
   relation `name`, which is the points or their innermost level. Those under it wait under other
   names, so that a static statement can read them all. #}
{% from "procedures/parts" import pragma %}
{% set depths, share = range(4), 0.22 %}

{% macro declare_pruning() %}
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

{% macro begin_pruning(name, points, weight, xs) %}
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

{# `make` creates the table `name`_next, which is `name` pruned by v_margin. It is indented by 8. #}
{% macro recompress(name, make, k, xs) %}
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

{% macro end_pruning(name) %}
{{ unfold(name, "") }}
DROP VIEW {{ name }};
{%- endmacro %}
