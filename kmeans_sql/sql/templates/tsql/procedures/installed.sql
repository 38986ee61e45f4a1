SELECT o.name, CASE WHEN CHARINDEX({{ mark | literal }}, m.definition) > 0 THEN 1 ELSE 0 END AS ours, o.type
FROM sys.objects AS o
LEFT JOIN sys.sql_modules AS m ON m.object_id = o.object_id
WHERE o.schema_id = SCHEMA_ID({{ schema[-1] | literal if schema }})
