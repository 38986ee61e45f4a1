DECLARE @drops NVARCHAR(MAX);
SELECT @drops = STRING_AGG(
    CAST(CASE WHEN type = 'P' THEN N'DROP PROCEDURE ' ELSE N'DROP FUNCTION ' END AS NVARCHAR(MAX))
        + QUOTENAME({{ schema[-1] | literal if schema else "SCHEMA_NAME()" }}) + N'.' + QUOTENAME(name),
    N'; ')
FROM (
    {% filter indent %}{% include "procedures/installed.sql" %}{% endfilter %}

) AS existing
WHERE ours = 1 AND name IN ({{ names | map("literal") | join(", ") }});
IF @drops IS NOT NULL EXEC (@drops);
