{% include "procedures/prepare.sql" %}


-- From now on the model is in use: only `run --replace` redefines it.
{% include "procedures/adopt.sql" %}
