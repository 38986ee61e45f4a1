SELECT DISTINCT function_name, CASE WHEN comment = {{ mark | literal }} THEN 1 ELSE 0 END AS ours
FROM duckdb_functions()
WHERE database_name = {{ schema[-2] | literal if schema[1:] else "current_database()" }} AND lower(schema_name) = lower({{ schema[-1] | literal if schema else "current_schema()" }}) AND NOT internal
