{# The first batch: after it, the procedure exists and is ours to alter. #}
{% include "procedures/guard.sql" %}


{% if dist is defined %}
{% include "procedures/dist.sql" %}


{% endif %}
IF OBJECT_ID({{ qualified(name) | literal }}) IS NULL
    EXEC ({{ ("CREATE PROCEDURE " ~ qualified(name) ~ " AS RETURN 1; -- " ~ mark) | literal }});
