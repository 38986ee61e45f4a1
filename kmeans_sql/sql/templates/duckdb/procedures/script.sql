{{ heading }}
-- Run it with: duckdb -bail DATABASE < FILE

BEGIN TRANSACTION;
{% for statement in statements %}

{{ statement }};
{% endfor %}

COMMIT;
