{# The first few reasons of each gate, each with its place in the message. #}
{% set reasons %}{% include "gates/reasons.sql" %}{% endset %}
SELECT gate * 10 + nth AS place, reason
FROM (
    SELECT gate, reason, ROW_NUMBER() OVER (PARTITION BY gate ORDER BY place) AS nth
    FROM (
        {{ reasons | trim | nest(8) }}
    ) AS reasons
) AS ranked
WHERE nth <= 3
