{% from "procedures/parts.sql" import quoted %}
CREATE OR REPLACE FUNCTION {{ qualified(dist) }}({{ (a + b) | join(" float8, ") }} float8)
RETURNS float8
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
AS {% call quoted() %}
    -- The Euclidean distance between two points. {{ mark }}
    SELECT {{ sql.distance(a, b) }}
{% endcall %}
