{# The first batch: after it, the procedure exists and is ours to alter. #}
{% from "procedures/parts.sql" import object_id %}
{% include "procedures/guard.sql" %}


{% if dist is defined %}
{% include "procedures/dist.sql" %}


{% endif %}
IF {{ object_id(schema, name) }} IS NULL
    EXEC ({{ ("CREATE PROCEDURE " ~ qualified(name) ~ " AS RETURN 1; -- " ~ mark) | literal }});
