-- Refuse to replace an object that kmeans-sql did not install.
DECLARE @refusal NVARCHAR(2000);
SELECT @refusal = REPLACE({{ taken("?") | literal }}, N'?', REPLACE(CAST(name AS NVARCHAR(300)), N'%', N'%%'))
FROM (
    {% filter indent %}{% include "procedures/installed.sql" %}{% endfilter %}

) AS existing
WHERE name IN ({{ names | map("literal") | join(", ") }}) AND ours = 0;
IF @refusal IS NOT NULL THROW 50000, @refusal, 1;
