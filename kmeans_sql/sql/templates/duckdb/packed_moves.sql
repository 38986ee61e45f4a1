{# moves.sql for one key of integers that lie close together. Each cluster's keys are packed into
   words of 64 bits, so the grouping is small, and only the words that differ are unpacked. #}
SELECT
    CAST(word * 64 + place AS {{ type }}) AS key1,
    MAX(cluster_id) FILTER (earlier >> place & 1 = 1) AS from_cluster_id,
    MAX(cluster_id) FILTER (later >> place & 1 = 1) AS to_cluster_id
FROM (
    SELECT word, cluster_id, bit_or(earlier) AS earlier, bit_or(later) AS later
    FROM (
{% for relation in [before, after] %}
{% set bit = "1::UBIGINT << CAST(" ~ keys[0] ~ " & 63 AS UBIGINT)" %}
        SELECT
            {{ keys[0] }} >> 6 AS word, cluster_id,
            {{ bit if loop.first else "0::UBIGINT" }} AS earlier,
            {{ "0::UBIGINT" if loop.first else bit }} AS later
        FROM {{ relation }}
{% if loop.first %}
        UNION ALL
{% endif %}
{% endfor %}
    ) AS sides
    GROUP BY word, cluster_id
    HAVING bit_or(earlier) <> bit_or(later) AND count(cluster_id) > 0
) AS words
CROSS JOIN (SELECT CAST(range AS UTINYINT) AS place FROM range(64)) AS places
WHERE xor(earlier, later) >> place & 1 = 1
GROUP BY word, place
