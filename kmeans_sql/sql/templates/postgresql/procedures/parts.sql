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

{# One update, from v_centers to v_next. `update` and `farthest` are what FOR can loop over.
   v_empty is left with the clusters that no point was found for. #}
{% macro advance(update, farthest, k, xs) %}
v_next := v_centers;
v_empty := ARRAY(SELECT generate_series(1, {{ k }}));
FOR v_row IN{{ update }}LOOP
    v_next[v_row.cluster:v_row.cluster] := ARRAY[[v_row.{{ xs | join(", v_row.") }}]];
    v_empty := array_remove(v_empty, v_row.cluster);
END LOOP;
-- An empty cluster takes the point farthest from its own centre.
IF v_empty <> '{}' THEN
    FOR v_row IN{{ farthest }}LOOP
        EXIT WHEN v_row.gap = 0;
        v_next[v_empty[1]:v_empty[1]] := ARRAY[[v_row.{{ xs | join(", v_row.") }}]];
        v_empty := v_empty[2:];
    END LOOP;
END IF;
{%- endmacro %}
