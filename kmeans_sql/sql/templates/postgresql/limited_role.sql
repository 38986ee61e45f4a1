{# The user's name if row security may hide rows of a view from them, else ''. #}
{% import "conditions.sql" as conditions %}
{{ conditions.relations(view) }}
SELECT CASE WHEN COUNT(*) > 0 THEN current_user::text ELSE '' END
FROM relations
JOIN pg_catalog.pg_class AS c ON c.oid = relation
WHERE NOT {{ conditions.shows_all("COALESCE(reader, " ~ conditions.me ~ ")") }}
