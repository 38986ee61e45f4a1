-- name: column_types
{# A table's columns, with their types spelled as the driver spells them. `catalog` is sys, or
   tempdb.sys for a temporary table. #}
SELECT
    column_id,
    name,
    CONCAT(base, CASE
        WHEN max_length = -1 AND base IN ('varchar', 'nvarchar', 'varbinary') THEN '(max)'
        WHEN base IN ('nchar', 'nvarchar') THEN CONCAT('(', max_length / 2, ')')
        WHEN base IN ('char', 'varchar', 'binary', 'varbinary') THEN CONCAT('(', max_length, ')')
        WHEN base IN ('decimal', 'numeric') THEN CONCAT('(', digits, ',', scale, ')')
        WHEN base IN ('time', 'datetime2', 'datetimeoffset') THEN CONCAT('(', scale, ')')
    END) AS type,
    collation_name
FROM (
    SELECT
        column_id, name, max_length, [precision] AS digits, scale, collation_name,
        COALESCE(TYPE_NAME(system_type_id), TYPE_NAME(user_type_id)) AS base
    FROM {{ catalog }}.columns
    WHERE object_id = {{ table }}
) AS listed

-- name: primary_key
SELECT c.name
FROM sys.indexes AS i
JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
JOIN sys.columns AS c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE i.object_id = {{ table }} AND i.is_primary_key = 1 AND k.key_ordinal > 0
ORDER BY k.key_ordinal

-- name: cascades
{# The tables that a DELETE from this one may change. A foreign key is listed only to those with a
   right on its table, so one that is not listed counts as cascading, and has no name. #}
SELECT OBJECT_NAME(parent_object_id) AS name
FROM sys.foreign_keys
WHERE referenced_object_id = {{ table }} AND delete_referential_action <> 0
UNION ALL
SELECT NULL
WHERE OBJECTPROPERTY({{ table }}, 'TableHasForeignRef') = 1
    AND NOT EXISTS (SELECT 1 FROM sys.foreign_keys WHERE referenced_object_id = {{ table }})

-- name: is_referenced
{# The property also knows of foreign keys that the user may not see, but Babelfish lacks it. #}
(OBJECTPROPERTY({{ table }}, 'TableHasForeignRef') = 1 OR EXISTS (SELECT 1 FROM sys.foreign_keys WHERE referenced_object_id = {{ table }}))

-- name: modules
{# The views whose definition contains a text, or what a query can read under some `names`.
   A definition that is encrypted, or that the user may not see, is NULL. #}
{% if containing is defined %}
SELECT SCHEMA_NAME(schema_id), name, OBJECT_DEFINITION(object_id)
FROM sys.views
WHERE CHARINDEX({{ containing | literal }}, LOWER(OBJECT_DEFINITION(object_id))) > 0
{% else %}
{% set listed = names | map("literal") | join(", ") %}
SELECT SCHEMA_NAME(schema_id), name, OBJECT_DEFINITION(object_id)
FROM sys.objects
WHERE type IN ('V', 'IF', 'TF', 'FN') AND LOWER(name) IN ({{ listed }})
UNION ALL
SELECT SCHEMA_NAME(schema_id), name, base_object_name
FROM sys.synonyms
WHERE LOWER(name) IN ({{ listed }})
{% endif %}
