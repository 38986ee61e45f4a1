{# The tables that a DELETE from this one may change. A foreign key is listed only to those with a
   right on its table, so one that is not listed counts as cascading, and has no name. #}
SELECT OBJECT_NAME(parent_object_id) AS name
FROM sys.foreign_keys
WHERE referenced_object_id = {{ table }} AND delete_referential_action <> 0
UNION ALL
SELECT NULL
WHERE OBJECTPROPERTY({{ table }}, 'TableHasForeignRef') = 1
    AND NOT EXISTS (SELECT 1 FROM sys.foreign_keys WHERE referenced_object_id = {{ table }})
