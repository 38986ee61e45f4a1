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
