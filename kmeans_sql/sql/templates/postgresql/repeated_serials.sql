{# repeated.sql for one column of integers, each a bit in a word of 64. That is slow for scattered
   values, so it gives NULL at once unless the first rows share their words. #}
SELECT CASE WHEN (
    SELECT COUNT(DISTINCT {{ name }} >> 6) * 16 <= COUNT(*)
    FROM (SELECT {{ name }} FROM {{ relation }} AS source LIMIT 2000) AS first_rows
) THEN (
    SELECT SUM(members - COALESCE(LENGTH(REPLACE(bits::bit(64)::text, '0', '')), 0))
    FROM (
        SELECT COUNT(*) AS members, BIT_OR(flag) AS bits
        FROM (
            SELECT {{ name }} >> 6 AS word, 1::bigint << ({{ name }} & 63)::integer AS flag
            FROM {{ relation }} AS source{{ dialect.fence }}
        ) AS flags
        GROUP BY word
    ) AS words
) END AS repeated
