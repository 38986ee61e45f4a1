{{ heading }}
-- Run it with: psql -v ON_ERROR_STOP=1 -f FILE

BEGIN;
{% for statement in statements %}

{{ statement }};
{% endfor %}

COMMIT;
