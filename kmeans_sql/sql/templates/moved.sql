{# The weight of the points whose nearest centre is no longer the one in `earlier`. #}
SELECT COALESCE({{ "SUM(w)" if weighted else sql.count() }}, 0) AS moved
FROM (
    {{ assigned | nest }}
) AS assigned
WHERE cluster <> earlier
