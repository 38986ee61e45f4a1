{# The end of an update, which left its means in PREFIX_means. `farthest` fills PREFIX_spare with
   enough points. @vacant is left with the clusters that no point was found for, and @shifted with
   the number of centres that differ from those in PREFIX_centers. #}
{% macro refill(prefix, k, xs, farthest) %}
-- An empty cluster takes the point farthest from its own centre.
SET @vacant = {{ k }} - (SELECT COUNT(*) FROM {{ prefix }}_means);
IF @vacant > 0
BEGIN
    DELETE FROM {{ prefix }}_spare;
    {{ farthest | indent }}
    INSERT INTO {{ prefix }}_means (cluster, {{ xs | join(", ") }})
    SELECT vacant.cluster, spare.{{ xs | join(", spare.") }}
    FROM (
        SELECT cluster, ROW_NUMBER() OVER (ORDER BY cluster) AS place
        FROM {{ prefix }}_centers
        WHERE cluster NOT IN (SELECT cluster FROM {{ prefix }}_means)
    ) AS vacant
    JOIN (
        SELECT {{ xs | join(", ") }}, ROW_NUMBER() OVER (ORDER BY FLOOR(1e9 * LOG(gap) + 0.5) DESC, {{ xs | join(", ") }}) AS place
        FROM {{ prefix }}_spare
        WHERE gap > 0
    ) AS spare ON spare.place = vacant.place;
    SET @vacant -= @@ROWCOUNT;
END;
SELECT @shifted = COUNT(*)
FROM (
    SELECT cluster, {{ xs | join(", ") }} FROM {{ prefix }}_means
    EXCEPT
    SELECT cluster, {{ xs | join(", ") }} FROM {{ prefix }}_centers
) AS changed;
{%- endmacro %}

{# A name with no schema would also be looked for in dbo. #}
{% macro object_id(schema, name) %}
OBJECT_ID({{ dialect.quote(schema[-1], name) | literal if schema else "QUOTENAME(SCHEMA_NAME()) + " ~ ("." ~ name | quote) | literal }})
{%- endmacro %}
