{# What precedes a procedure: the guard, and its distance function if it has one. #}
{% include "procedures/guard.sql" %}
{% if dist is defined %};

{% include "procedures/dist.sql" %}
{% endif %}
