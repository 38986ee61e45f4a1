{% from "procedures/parts.sql" import quoted, in_schema %}
-- Refuse to replace or overload a routine that kmeans-sql did not install.
DO {% call quoted() %}
DECLARE
    v_routine text;
BEGIN
    SELECT oid::regprocedure::text INTO v_routine
    FROM pg_catalog.pg_proc
    WHERE {{ in_schema(schema) }}
        AND proname IN ({{ names | map("literal") | join(", ") }})
        AND strpos(prosrc, {{ mark | literal }}) = 0;
    IF FOUND THEN
        RAISE duplicate_function USING MESSAGE = format({{ taken("%s") | literal }}, v_routine);
    END IF;
END
{% endcall %}
