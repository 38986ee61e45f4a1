-- name: procedures/script
{{ heading }}
-- Run it with: psql -v ON_ERROR_STOP=1 -f FILE

BEGIN;
{% for statement in statements %}

{{ statement }};
{% endfor %}

COMMIT;

-- name: procedures/guard
{% from "procedures/parts" import quoted, in_schema %}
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

-- name: procedures/installed
{% from "procedures/parts" import in_schema %}
SELECT proname, CASE WHEN strpos(prosrc, {{ mark | literal }}) > 0 THEN 1 ELSE 0 END AS ours
FROM pg_catalog.pg_proc
WHERE {{ in_schema(schema) }}

-- name: procedures/uninstall
{% from "procedures/parts" import quoted, in_schema %}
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

-- name: procedures/dist
{% from "procedures/parts" import quoted %}
CREATE OR REPLACE FUNCTION {{ qualified(dist) }}({{ (a + b) | join(" float8, ") }} float8)
RETURNS float8
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
AS {% call quoted() %}
    -- The Euclidean distance between two points. {{ mark }}
    SELECT {{ sql.distance(a, b) }}
{% endcall %}

-- name: procedures/prepare_refresh
{% from "procedures/parts" import quoted, in_schema %}
{% import "procedures/refresh_parts" as p with context %}
{% set adopt %}{% include "procedures/adopt" %}{% endset %}
{% include "procedures/guard" %};

-- That of 0.1.0 had one argument, and would stay beside the new one. Its rights are handed on.
DO {% call quoted() %}
DECLARE
    v_old record;
    v_grant record;
BEGIN
    FOR v_old IN
        SELECT oid, proowner, proacl FROM pg_catalog.pg_proc
        WHERE {{ in_schema(schema) }} AND proname = {{ name | literal }} AND pronargs = 1
    LOOP
        EXECUTE format('DROP PROCEDURE %s', v_old.oid::regprocedure);
        CREATE PROCEDURE {{ qualified(name) }}({{ p.arguments }}) LANGUAGE sql AS {{ ("-- " ~ mark) | literal }};
        EXECUTE format('ALTER PROCEDURE %s OWNER TO %s', {{ qualified(name) | literal }}, v_old.proowner::regrole);
        REVOKE ALL ON PROCEDURE {{ qualified(name) }} FROM PUBLIC;
        FOR v_grant IN SELECT * FROM aclexplode(COALESCE(v_old.proacl, acldefault('f', v_old.proowner))) LOOP
            EXECUTE format(
                'GRANT EXECUTE ON PROCEDURE %s TO %s %s', {{ qualified(name) | literal }},
                CASE v_grant.grantee WHEN 0 THEN 'PUBLIC' ELSE v_grant.grantee::regrole::text END,
                CASE WHEN v_grant.is_grantable THEN 'WITH GRANT OPTION' END);
        END LOOP;
    END LOOP;
END
{% endcall %};

-- From now on the model is in use: only `run --replace` redefines it.
DO {% call quoted() %}
BEGIN
    {{ indented(adopt | trim) }}
END
{% endcall %}
