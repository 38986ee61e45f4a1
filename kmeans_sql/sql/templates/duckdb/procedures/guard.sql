-- Refuse to touch a macro that kmeans-sql did not install.
SELECT error(printf({{ taken("%s") | literal }}, function_name)) AS conflict
FROM (
    {% filter nest %}{% include "procedures/installed.sql" %}{% endfilter +%}
) AS macros
WHERE lower(function_name) IN ({{ names | map("literal") | join(", ") }}) AND ours = 0
