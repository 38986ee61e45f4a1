{# The statements that give a new `table` the grants of the table `like`, which may be itself.
   A grant is `withheld` from a role that may not read all of `origin`: a table, or a temporary
   view of the source. A view that asks who is reading, or calls a user's function, may hide rows. #}
{% import "conditions.sql" as conditions %}
{% set name = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END" %}
{% macro granted(relation) %}
SELECT acl.*
FROM pg_catalog.pg_class, aclexplode(COALESCE(relacl, acldefault('r', relowner))) AS acl
WHERE oid = {{ relation }} AND grantee <> (SELECT relowner FROM pg_catalog.pg_class WHERE oid = {{ table }})
{%- endmacro %}
{{ conditions.relations(origin) }}
SELECT DISTINCT 1 AS place, format('REVOKE ALL ON %s FROM %s', {{ spelled | literal }}, {{ name }}) AS statement, false AS withheld
FROM (
    {{ granted(table) | indent }}
) AS present
UNION ALL
SELECT
    2,
    format(
        'GRANT %s ON %s TO %s%s', string_agg(DISTINCT privilege_type, ', '), {{ spelled | literal }}, {{ name }},
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END),
    EXISTS (
        SELECT FROM relations JOIN pg_catalog.pg_class AS c ON c.oid = relation
        WHERE reader IS NULL AND NOT (c.oid = {{ origin }} AND c.relkind = 'v') AND NOT has_table_privilege(grantee, c.oid, 'SELECT')
            OR reader IS NULL AND c.oid <> {{ origin }} AND NOT has_schema_privilege(grantee, c.relnamespace, 'USAGE')
                AND c.relnamespace <> (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = {{ table }})
            OR NOT {{ conditions.shows_all("COALESCE(reader, grantee)") | indent(12) }}
            OR c.relkind = 'v' AND pg_get_viewdef(c.oid) ~ '[[:<:]]((CURRENT_|SESSION_)?USER|CURRENT_ROLE|current_setting|pg_has_role)[[:>:]]'
            OR c.relkind = 'v' AND EXISTS (
                SELECT FROM pg_catalog.pg_rewrite AS r
                JOIN pg_catalog.pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_proc'::regclass
                JOIN pg_catalog.pg_proc AS p ON p.oid = refobjid
                WHERE r.ev_class = c.oid AND p.provolatile <> 'i'
            )
    )
FROM (
    {{ granted(like) | indent }}
) AS wanted
GROUP BY grantee, is_grantable
ORDER BY place, statement
