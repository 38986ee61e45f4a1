{% from "procedures/parts.sql" import object_id %}
{% set id = object_id(schema, dist) %}
{% set definition %}
FUNCTION {{ qualified(dist) }} (@{{ (a + b) | join(" FLOAT, @") }} FLOAT)
RETURNS FLOAT
WITH SCHEMABINDING
AS
BEGIN
    -- The Euclidean distance between two points. {{ mark }}
    RETURN {{ sql.distance(a | map("prefixed", "@") | list, b | map("prefixed", "@") | list) }};
END
{%- endset %}
-- An existing routine is altered in place, so that its grants survive.
DECLARE @dist NVARCHAR(MAX) = {{ definition | literal }};
IF {{ id }} IS NULL
    EXEC (N'CREATE ' + @dist);
ELSE IF RIGHT(OBJECT_DEFINITION({{ id }}), LEN(@dist)) <> @dist
    EXEC (N'ALTER ' + @dist);
