{# The ledger's live rows. A row is deleted by a later one with its id and no content. #}
SELECT row_id, table_name, MAX(content) AS content
FROM (SELECT /*+ COALESCE(1) */ * FROM {{ ledger }}) AS ledger
GROUP BY row_id, table_name
HAVING COUNT(content) = COUNT(*)
