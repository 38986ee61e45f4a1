{# For each fit, points drawn without replacement: each gets an exponential waiting time that is
   shorter the more it weighs, and the first to arrive are taken. #}
SELECT fit, {{ xs | join(", ") }}
FROM (
    SELECT
        fit, {{ xs | join(", ") }},
        ROW_NUMBER() OVER (
            PARTITION BY fit ORDER BY w / {{ sql.ln(sql.uniform("a", "b")) }}, {{ xs | join(", ") }}
        ) AS place
    FROM {{ points }} AS points
    CROSS JOIN {{ sql.inline_table(draws, "draws", ["fit", "a", "b"]) | nest }}
) AS raced
WHERE place <= {{ count }}
ORDER BY fit, place
