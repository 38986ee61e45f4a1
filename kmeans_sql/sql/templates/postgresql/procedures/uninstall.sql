{% from "procedures/parts.sql" import quoted, in_schema %}
DO {% call quoted() %}
DECLARE
    v_routine regprocedure;
BEGIN
    FOR v_routine IN
        SELECT oid::regprocedure
        FROM pg_catalog.pg_proc
        WHERE {{ in_schema(schema) }}
            AND proname IN ({{ names | map("literal") | join(", ") }})
            AND strpos(prosrc, {{ mark | literal }}) > 0
    LOOP
        EXECUTE format('DROP ROUTINE %s', v_routine);
    END LOOP;
END
{% endcall %}
