SELECT c.name
FROM sys.indexes AS i
JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
JOIN sys.columns AS c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE i.object_id = {{ table }} AND i.is_primary_key = 1 AND k.key_ordinal > 0
ORDER BY k.key_ordinal
