-- name: procedures/script
{{ heading }}
-- Run it with: sqlcmd -b -x -d DATABASE -i FILE

SET ANSI_NULLS ON;
SET QUOTED_IDENTIFIER ON;
GO
{% for statement in statements %}

{{ statement }}
GO
{% if loop.first and not loop.last %}

-- A client may carry on after an error. If that was refused, what follows is undone.
IF @@ERROR <> 0
BEGIN
    CREATE TABLE #kmeans_refused (refused INT);
    BEGIN TRANSACTION;
END;
GO
{% elif loop.last and not loop.first %}

IF OBJECT_ID(N'tempdb..#kmeans_refused') IS NOT NULL
BEGIN
    IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;
    DROP TABLE #kmeans_refused;
END;
GO
{% endif %}
{% endfor %}

-- name: procedures/guard
-- Refuse to replace an object that kmeans-sql did not install.
DECLARE @refusal NVARCHAR(2000);
SELECT @refusal = REPLACE({{ taken("?") | literal }}, N'?', REPLACE(CAST(name AS NVARCHAR(300)), N'%', N'%%'))
FROM (
    {% filter indent %}{% include "procedures/installed" %}{% endfilter %}

) AS existing
WHERE name IN ({{ names | map("literal") | join(", ") }}) AND ours = 0;
IF @refusal IS NOT NULL THROW 50000, @refusal, 1;

-- name: procedures/installed
SELECT o.name, CASE WHEN CHARINDEX({{ mark | literal }}, m.definition) > 0 THEN 1 ELSE 0 END AS ours, o.type
FROM sys.objects AS o
LEFT JOIN sys.sql_modules AS m ON m.object_id = o.object_id
WHERE o.schema_id = SCHEMA_ID({{ schema[-1] | literal if schema }})

-- name: procedures/uninstall
DECLARE @drop NVARCHAR(MAX) = N'DROP ', @drops NVARCHAR(MAX);
SELECT @drops = STRING_AGG(
    @drop + CASE WHEN type = 'P' THEN N'PROCEDURE ' ELSE N'FUNCTION ' END
        + QUOTENAME({{ schema[-1] | literal if schema else "SCHEMA_NAME()" }}) + N'.' + QUOTENAME(name),
    N'; ')
FROM (
    {% filter indent %}{% include "procedures/installed" %}{% endfilter %}

) AS existing
WHERE ours = 1 AND name IN ({{ names | map("literal") | join(", ") }});
IF @drops IS NOT NULL EXEC (@drops);

-- name: procedures/dist
{% from "procedures/parts" import object_id %}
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

-- name: procedures/prepare
{# The first batch: after it, the procedure exists and is ours to alter. #}
{% from "procedures/parts" import object_id %}
{% include "procedures/guard" %}


{% if dist is defined %}
{% include "procedures/dist" %}


{% endif %}
IF {{ object_id(schema, name) }} IS NULL
    EXEC ({{ ("CREATE PROCEDURE " ~ qualified(name) ~ " AS RETURN 1; -- " ~ mark) | literal }});

-- name: procedures/prepare_refresh
{% include "procedures/prepare" %}


-- From now on the model is in use: only `run --replace` redefines it.
{% include "procedures/adopt" %}

-- name: procedures/begin
SET XACT_ABORT ON;
BEGIN TRANSACTION;

-- name: procedures/name
{# The classic routines are known in upper case. #}
{{ name | upper }}
