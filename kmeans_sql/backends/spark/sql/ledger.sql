-- name: ledger
{# The ledger's live rows. A row is deleted by a later one with its id and no content. #}
SELECT row_id, table_name, MAX(content) AS content
FROM (SELECT /*+ COALESCE(1) */ * FROM {{ ledger }}) AS ledger
GROUP BY row_id, table_name
HAVING COUNT(content) = COUNT(*)

-- name: ledger_rows
{# A bookkeeping table from the JSON of its rows. #}
SELECT parsed.*
FROM (
    SELECT from_json(content, {{ columns | literal }}) AS parsed
{% if ledger %}
    FROM (
        {% filter nest(8) %}{% include "ledger" %}{% endfilter %}

    ) AS live
    WHERE table_name = {{ name | literal }}
{% else %}
    FROM (VALUES (''){% for content in contents %}, ({{ content | literal }}){% endfor %}) AS live (content)
    WHERE content <> ''
{% endif %}
) AS bookkeeping
