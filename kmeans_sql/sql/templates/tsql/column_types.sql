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
