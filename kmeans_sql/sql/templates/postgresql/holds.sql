{# Whether a table meets one of the conditions. #}
{% import "conditions.sql" as conditions %}
SELECT {{ conditions.holds(conditions[condition](), table) }}
