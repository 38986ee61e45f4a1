{# Whether an integer column has no NULL and no value twice. Each value is one bit of a word,
   so keys that are close together are shuffled 64 at a time. #}
SELECT COALESCE(SUM(bit_count(seen)) = SUM(row_count), TRUE) AS is_unique
FROM (
    SELECT COALESCE(bit_or(shiftleft(1L, CAST({{ name }} & 63 AS INT))), 0) AS seen, COUNT(*) AS row_count
    FROM {{ relation }} AS source
    GROUP BY shiftright(CAST({{ name }} AS BIGINT), 6)
) AS words
