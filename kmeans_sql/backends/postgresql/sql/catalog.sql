-- name: conditions
{# Conditions on the row `c` of pg_class, for the driver and the procedures. #}

{% set me = "(SELECT oid FROM pg_catalog.pg_roles WHERE rolname = current_user)" %}

{# Whether row security is sure to show a role every row. Role 0 is PUBLIC. #}
{% macro shows_all(role) %}
(
    NOT c.relrowsecurity
    OR EXISTS (SELECT FROM pg_catalog.pg_roles WHERE oid = {{ role }} AND (rolsuper OR rolbypassrls))
    OR NOT c.relforcerowsecurity AND pg_has_role({{ role }}, c.relowner, 'USAGE')
    OR (
        SELECT COALESCE(bool_or(polpermissive AND is_open) AND bool_and(polpermissive OR is_open), false)
        FROM pg_catalog.pg_policy, LATERAL (SELECT pg_get_expr(polqual, polrelid) = 'true' AS is_open) AS qual
        WHERE polrelid = c.oid AND polcmd IN ('*', 'r') AND polqual IS NOT NULL
            AND EXISTS (SELECT FROM unnest(polroles) AS holder WHERE holder = 0 OR pg_has_role({{ role }}, holder, 'USAGE'))
    )
)
{%- endmacro %}

{% macro hides_rows() %}NOT {{ shows_all(me) }}{% endmacro %}

{% macro is_replicated() %}
c.relkind = 'r' AND EXISTS (
    SELECT FROM pg_catalog.pg_publication JOIN pg_catalog.pg_publication_tables USING (pubname)
    WHERE (pubdelete OR pubupdate) AND tablename = c.relname
        AND schemaname = (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace)
)
{%- endmacro %}

{% macro is_referenced() %}EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE confrelid = c.oid){% endmacro %}

{% set has_key = "EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'p')" %}

{# Without one, the rows of a replicated table cannot be deleted. #}
{% macro lacks_identity() %}
(c.relreplident = 'n' OR c.relreplident = 'd' AND NOT {{ has_key }})
AND {{ is_replicated() }}
{%- endmacro %}

{# Without one, a subscriber scans its table for each row. Only the owner can add it. #}
{% macro lacks_key() %}
c.relreplident <> 'i' AND NOT {{ has_key }}
AND pg_has_role(c.relowner, 'USAGE') AND {{ is_replicated() }}
{%- endmacro %}

{% macro holds(condition, table) %}
EXISTS (
    SELECT FROM pg_catalog.pg_class AS c
    WHERE c.oid = {{ table }} AND {{ condition | indent(8) }}
)
{%- endmacro %}

{# The relations that one reads, through views. `reader` is the role whose rights count there, or
   NULL where that is whoever runs the query. #}
{% macro relations(root) %}
WITH RECURSIVE relations (relation, reader) AS (
    SELECT {{ root }}::oid, NULL::oid
    UNION
    SELECT
        refobjid,
        CASE
            WHEN v.oid = {{ root }} OR array_to_string(v.reloptions, ' ') ~* 'security_invoker=(t|on|1|y)' THEN NULL
            ELSE v.relowner
        END
    FROM relations
    JOIN pg_catalog.pg_class AS v ON v.oid = relation AND v.relkind = 'v'
    JOIN pg_catalog.pg_rewrite AS r ON r.ev_class = v.oid
    JOIN pg_catalog.pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
        AND refclassid = 'pg_class'::regclass AND refobjid <> v.oid
)
{%- endmacro %}

-- name: holds
{# Whether a table meets one of the conditions. #}
{% import "conditions" as conditions %}
SELECT {{ conditions.holds(conditions[condition](), table) }}

-- name: limited_role
{# The user's name if row security may hide rows of a view from them, else ''. #}
{% import "conditions" as conditions %}
{{ conditions.relations(view) }}
SELECT CASE WHEN COUNT(*) > 0 THEN current_user::text ELSE '' END
FROM relations
JOIN pg_catalog.pg_class AS c ON c.oid = relation
WHERE NOT {{ conditions.shows_all("COALESCE(reader, " ~ conditions.me ~ ")") }}

-- name: grants
{# The statements that give a new `table` the grants of the table `like`, which may be itself.
   A grant is `withheld` from a role that may not read all of `origin`: a table, or a temporary
   view of the source. A view that asks who is reading, or calls a user's function, may hide rows. #}
{% import "conditions" as conditions %}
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

-- name: family
{# The table, and all that share an ancestor with it by partitioning or inheritance. #}
WITH RECURSIVE ancestors (relation) AS (
    SELECT {{ table }}::oid
    UNION SELECT inhparent FROM pg_catalog.pg_inherits JOIN ancestors ON relation = inhrelid
), family (relation) AS (
    SELECT relation FROM ancestors
    UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON relation = inhparent
)
SELECT nspname, relname
FROM family
JOIN pg_catalog.pg_class AS c ON c.oid = relation
JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace

-- name: snapshots
{# The other transactions of this database that have a snapshot. Autovacuum has no user. #}
SELECT pid, virtualxid
FROM pg_catalog.pg_stat_activity JOIN pg_catalog.pg_locks USING (pid)
WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
    AND backend_xmin IS NOT NULL AND virtualxid = virtualtransaction
