{# A bookkeeping table from the JSON of its rows. #}
SELECT parsed.*
FROM (
    SELECT from_json(content, {{ columns | literal }}) AS parsed
{% if ledger %}
    FROM (
        {% filter nest(8) %}{% include "ledger.sql" %}{% endfilter %}

    ) AS live
    WHERE table_name = {{ name | literal }}
{% else %}
    FROM (VALUES (''){% for content in contents %}, ({{ content | literal }}){% endfor %}) AS live (content)
    WHERE content <> ''
{% endif %}
) AS bookkeeping
