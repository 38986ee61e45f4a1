{# The columns of median.sql, with only the values inside the boxes to sort. #}
{% set spare_rivalled = false %}
{% set assigned %}{% include "centers/boxed.sql" %}{% endset %}
{% include "centers/median.sql" %}
