{# Equal points as one weighted row. #}
SELECT {{ "SUM(w)" if weighted else dialect.as_float(sql.count()) }} AS w, MIN(h) AS h, {{ xs | join(", ") }}
FROM {{ points | nest }} AS points
GROUP BY {{ xs | join(", ") }}
