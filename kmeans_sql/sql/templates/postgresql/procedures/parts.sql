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
