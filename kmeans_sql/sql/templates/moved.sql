{# The weight of the points whose nearest centre is no longer the one in `earlier`. #}
SELECT COALESCE(SUM(CASE WHEN cluster <> earlier THEN {{ "w" if weighted else 1 }} END), 0) AS moved
FROM (
    {{ assigned | nest }}
) AS assigned
