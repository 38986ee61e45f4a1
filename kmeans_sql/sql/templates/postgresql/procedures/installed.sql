{% from "procedures/parts.sql" import in_schema %}
SELECT proname, CASE WHEN strpos(prosrc, {{ mark | literal }}) > 0 THEN 1 ELSE 0 END AS ours
FROM pg_catalog.pg_proc
WHERE {{ in_schema(schema) }}
