{% from "procedures/parts.sql" import quoted %}
{% set adopt %}{% include "procedures/adopt.sql" %}{% endset %}
{% include "procedures/guard.sql" %};

-- From now on the model is in use: only `run --replace` redefines it.
DO {% call quoted() %}
BEGIN
    {{ indented(adopt | trim) }}
END
{% endcall %}
