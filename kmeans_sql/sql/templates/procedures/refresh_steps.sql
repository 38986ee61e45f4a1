{# A refresh from its copy of the source on, as `workflows/refresh.py` does it. The dialect's
   `refresh_parts.sql` supplies the control flow and the loop. #}
{% import "procedures/refresh_parts.sql" as p with context %}
{% set v, t = p.variable, p.temporary %}
{% set mine = "model = " ~ model | literal %}
{% macro fail_if_any(rows, status, message) %}
{% call p.when("EXISTS (SELECT 1 FROM " ~ rows ~ ")") %}
{{ p.fail(status, message | literal) }}
{% endcall %}
{% endmacro %}
{% for condition, reason in fit.checks %}
{{ fail_if_any(t("source") ~ " AS source WHERE " ~ condition, "failed", reason) -}}
{% endfor %}
{% for column, misfit in narrower %}
{{ p.fail_if_misfit("EXISTS (SELECT 1 FROM " ~ t("source") ~ " AS source WHERE " ~ misfit ~ ")", (column ~ errors.outgrown) | literal) }}
{% endfor %}

{% include "procedures/refresh_fit.sql" %}


{% include "procedures/refresh_gates.sql" %}


{% include "procedures/refresh_publish.sql" %}
