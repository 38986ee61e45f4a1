{# Points with no rival within the margin move into their box. Most land on its corners, where
   equal ones become one row. The others stay as they are. #}
{% set spare_rivalled = true %}
{% set boxed %}{% include "centers/boxed.sql" %}{% endset %}
SELECT {{ "SUM(w)" if weighted else dialect.as_float(sql.count()) }} AS w, {{ xs | join(", ") }}
FROM (
    {{ boxed | nest }}
) AS boxed
GROUP BY {{ xs | join(", ") }}
