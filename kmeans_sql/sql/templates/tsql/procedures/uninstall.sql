DECLARE @drop NVARCHAR(MAX) = N'DROP ', @drops NVARCHAR(MAX);
SELECT @drops = STRING_AGG(
    @drop + CASE WHEN type = 'P' THEN N'PROCEDURE ' ELSE N'FUNCTION ' END
        + QUOTENAME({{ schema[-1] | literal if schema else "SCHEMA_NAME()" }}) + N'.' + QUOTENAME(name),
    N'; ')
FROM (
    {% filter indent %}{% include "procedures/installed.sql" %}{% endfilter %}

) AS existing
WHERE ours = 1 AND name IN ({{ names | map("literal") | join(", ") }});
IF @drops IS NOT NULL EXEC (@drops);
