-- Made-up customers. Every third one is a regular.
SELECT
    id AS customer_id,
    CASE WHEN id % 3 = 0 THEN 20 ELSE 2 END + id % 5 AS visits,
    CASE WHEN id % 3 = 0 THEN 900 ELSE 40 END + id % 70 AS spend
FROM range(1, 301) AS ids (id)
