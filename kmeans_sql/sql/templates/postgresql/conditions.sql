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
