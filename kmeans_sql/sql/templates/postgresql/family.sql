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
