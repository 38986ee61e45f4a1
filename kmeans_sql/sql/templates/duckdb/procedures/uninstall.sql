{% include "procedures/guard.sql" %};
{% for name in names %}

DROP MACRO {{ "TABLE " if name.lower().startswith("st_") }}IF EXISTS {{ qualified(name) }}{{ ";" if not loop.last }}
{% endfor %}
