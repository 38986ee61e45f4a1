-- name: procedures/st_kmeans
{% import "procedures/classic" as classic with context %}
{% from "procedures/parts" import refill %}
{% set source, frame, points, centers = "#st_kmeans_source", "#st_kmeans_frame", "#st_kmeans_points", "#st_kmeans_centers" %}
{% set steps = lloyd(points, "c{id}_{axis}", centers) %}
{% macro floats(names) %}{{ names | join(" FLOAT, ") }} FLOAT{% endmacro %}
{% macro refuse(message, values="") %}
BEGIN
    RAISERROR({{ message | literal }}, 16, 1{{ ", " ~ values if values }});
    RETURN 1;
END;
{%- endmacro %}
ALTER PROCEDURE {{ qualified(name) }}
    @table NVARCHAR(776),
{% for output in outputs %}
    @{{ output }}_column NVARCHAR(258),
{% endfor %}
    @k INT,
    @centers INT = 0
AS
BEGIN
    -- k-means on the raw values of a table or view. It returns the rows by class, or with
    -- @centers = 1 the centres. A row with NULL has no class.
    -- {{ mark }}
    SET NOCOUNT ON;

    -- Each point with its nearest centre. A part in braces stands for a list, with one item per centre.
    DECLARE @assign NVARCHAR(MAX) = N'
        {{ steps.assigned | indent(8) }}';
    DECLARE @update NVARCHAR(MAX) = N'
        INSERT INTO #st_kmeans_means (fit, cluster, weight, cost, {{ xs | join(", ") }})
        {{ steps.update("<assigned>") | indent(8) }}
        OPTION (MAXDOP 1)';
    DECLARE @farthest NVARCHAR(MAX) = N'
        INSERT INTO #st_kmeans_spare
        SELECT * FROM (
            {{ steps.farthest("<assigned>", max_k) | indent(12) }}
        ) AS farthest';
    DECLARE @find_column NVARCHAR(MAX) = N'
        SELECT @matches = SUM(fits), @column = MIN(name), @type = TYPE_NAME(MIN(system_type_id))
        FROM (
            SELECT
                name, system_type_id, CASE WHEN LOWER(name) = LOWER(@given) THEN 1 ELSE 0 END AS fits,
                RANK() OVER (ORDER BY CASE WHEN name = @given THEN 0 WHEN LOWER(name) = LOWER(@given) THEN 1 ELSE 2 END) AS place
            FROM sys.columns
            WHERE object_id = @object
        ) AS candidates
        WHERE place = 1';
    DECLARE @object INT, @matches INT, @relation NVARCHAR(600), @sql NVARCHAR(MAX);
    DECLARE @place INT, @given NVARCHAR(258), @column NVARCHAR(128), @type NVARCHAR(128);
    DECLARE @part NVARCHAR(MAX), @vacant INT, @shifted INT = 1, @passes INT = 0, @distinct INT;

    IF @k IS NULL OR @k NOT BETWEEN 1 AND {{ max_k }}
    {{ refuse(errors.bad_k) | indent }}
    IF @centers IS NULL OR @centers NOT IN (0, 1)
    {{ refuse(errors.bad_centers) | indent }}

    -- A name is only compared with the catalog: the exact spelling, else the one that differs
    -- in case. It goes into a statement through QUOTENAME alone.
    IF LEFT(@table, 1) = N'#'
    BEGIN
        SET @relation = QUOTENAME(@table);
        SET @object = OBJECT_ID(N'tempdb..' + @relation);
        SET @find_column = REPLACE(@find_column, N'sys.columns', N'tempdb.sys.columns');
    END
    ELSE
    BEGIN
        SELECT @matches = COUNT(*), @object = MIN(object_id), @relation = MIN(relation)
        FROM (
            SELECT
                o.object_id,
                QUOTENAME(s.name) + N'.' + QUOTENAME(o.name) AS relation,
                RANK() OVER (ORDER BY
                    CASE WHEN o.name = @table THEN 0 WHEN o.name = PARSENAME(@table, 1) THEN 1 ELSE 2 END,
                    CASE WHEN s.name = COALESCE(PARSENAME(@table, 2), SCHEMA_NAME()) THEN 0 ELSE 1 END) AS place
            FROM sys.objects AS o
            JOIN sys.schemas AS s ON s.schema_id = o.schema_id
            WHERE o.type IN ('U', 'V') AND (
                s.name IN (SCHEMA_NAME(), N'dbo') AND LOWER(o.name) = LOWER(@table)
                OR LOWER(o.name) = LOWER(PARSENAME(@table, 1)) AND PARSENAME(@table, 3) IS NULL AND (
                    LOWER(s.name) = LOWER(PARSENAME(@table, 2))
                    OR PARSENAME(@table, 2) IS NULL AND s.name IN (SCHEMA_NAME(), N'dbo')))
        ) AS candidates
        WHERE place = 1;
        IF @matches <> 1 SET @object = NULL;
    END;
    IF @object IS NULL
    {{ refuse(errors.no_table("%s"), "@table") | indent }}

    SET @place = 1;
    WHILE @place <= {{ dims | length }}
    BEGIN
        SET @given = CASE @place{% for output in outputs %} WHEN {{ loop.index }} THEN @{{ output }}_column{% endfor %} END;
        EXEC sp_executesql @find_column,
            N'@object INT, @given NVARCHAR(258), @matches INT OUTPUT, @column NVARCHAR(128) OUTPUT, @type NVARCHAR(128) OUTPUT',
            @object, @given, @matches OUTPUT, @column OUTPUT, @type OUTPUT;
        -- Babelfish lists no columns for a temporary table, so there the server checks the name.
        IF @matches IS NULL AND QUOTENAME(@given) IS NOT NULL
            SELECT @matches = 1, @column = @given, @type = N'float';
        IF COALESCE(@matches, 0) <> 1
        {{ refuse(errors.no_column("%s", "%s"), "@given, @table") | indent(8) }}
        IF COALESCE(@type, N'') NOT IN (
            N'bit', N'tinyint', N'smallint', N'int', N'bigint', N'decimal', N'numeric', N'smallmoney', N'money', N'real', N'float')
        {{ refuse(errors.no_number("%s"), "@given") | indent(8) }}
        SET @part = CASE WHEN @type = N'bit' THEN N'CAST(' + QUOTENAME(@column) + N' AS INT)' ELSE QUOTENAME(@column) END;
        SET @sql = COALESCE(@sql + N', ', N'') + N'CAST(' + @part + N' AS FLOAT)';
        SET @place += 1;
    END;

    -- The source is read once. These tables end with the procedure.
    CREATE TABLE {{ source }} ({{ floats(vs) }});
    CREATE TABLE {{ frame }} ({% for i in dims %}{{ floats(["spread" ~ i, "origin" ~ i]) }}, {% endfor %}widest INT, too_large INT);
    CREATE TABLE {{ points }} ({{ floats(vs + xs) }});
    CREATE TABLE {{ centers }} (cluster INT, {{ floats(xs) }});
    CREATE TABLE #st_kmeans_means (fit INT, cluster INT, weight FLOAT, cost FLOAT, {{ floats(xs) }});
    CREATE TABLE #st_kmeans_spare ({{ floats(xs) }}, gap FLOAT);
    CREATE TABLE #st_kmeans_classes (cluster INT, {{ floats(vs) }}, class INT);
    SET @sql = N'INSERT INTO {{ source }} SELECT ' + @sql + N' FROM ' + @relation;
    EXEC @place = sp_executesql @sql;
    IF @@ERROR <> 0 OR @place <> 0 RETURN 1;

    -- Values far from zero are measured from the end of their range, which keeps their digits.
    INSERT INTO {{ frame }}
    {{ classic.frame(source, dims) | indent }};
    IF EXISTS (SELECT 1 FROM {{ frame }} WHERE too_large = 1)
    {{ refuse(errors.too_large) | indent }}

    INSERT INTO {{ points }}
    {{ classic.points(source, frame, dims) | indent }};

    -- Start from the means of k equal slices along the widest column.
    INSERT INTO {{ centers }}
    {{ classic.start(points, frame, dims, "@k") | indent }};
    SET @vacant = @k - (SELECT COUNT(*) FROM {{ centers }});

    WHILE CHARINDEX(N'{', @assign) > 0
    BEGIN
        SET @place = CHARINDEX(N'{', @assign);
        SET @part = SUBSTRING(@assign, @place + 1, CHARINDEX(N'}', @assign) - @place - 1);
        SELECT @sql = STRING_AGG(REPLACE(@part, N'?', CAST(cluster AS NVARCHAR(10))), N' ') WITHIN GROUP (ORDER BY cluster)
        FROM {{ centers }};
        IF RIGHT(@sql, 1) = N',' SET @sql = LEFT(@sql, LEN(@sql) - 1);
        SET @assign = STUFF(@assign, @place, CHARINDEX(N'}', @assign) - @place + 1, @sql);
    END;
    SET @update = REPLACE(@update, N'<assigned>', @assign);
    SET @farthest = REPLACE(@farthest, N'<assigned>', @assign);

    -- Lloyd's iterations. One thread sums the rows in the same order each time, so the centres
    -- repeat exactly once no row moves.
    WHILE @shifted > 0 AND @vacant = 0
    BEGIN
        DELETE FROM #st_kmeans_means;
        EXEC @place = sp_executesql @update;
        IF @@ERROR <> 0 OR @place <> 0 RETURN 1;
        {{ refill("#st_kmeans", "@k", xs, "EXEC sp_executesql @farthest;") | indent(8) }}
        DELETE FROM {{ centers }};
        INSERT INTO {{ centers }} SELECT cluster, {{ xs | join(", ") }} FROM #st_kmeans_means;
        SET @passes += 1;
        IF @passes > {{ max_passes }}
        {{ refuse(errors.unsettled) | indent(8) }}
    END;
    IF @vacant > 0
    BEGIN
        SET @distinct = ({{ classic.distinct_points(points, dims) }});
        RAISERROR({{ errors.too_few("%d", "%s", "%d") | literal }}, 16, 1, @k, @table, @distinct);
        RETURN 1;
    END;

    -- Classes ascend with the sum of the centre's coordinates.
    INSERT INTO #st_kmeans_classes
    {{ classic.classes(centers, frame, dims) | indent }};
    IF @centers = 1
        SELECT {% for output in outputs %}v{{ loop.index }} AS {{ output }}, {% endfor %}class FROM #st_kmeans_classes ORDER BY class;
    ELSE
    BEGIN
        SET @sql = N'
            SELECT {% for output in outputs %}v{{ loop.index }} AS {{ output }}, {% endfor %}class
            FROM (
                SELECT assigned.{{ vs | join(", assigned.") }}, classes.class
                FROM (' + @assign + N') AS assigned
                JOIN #st_kmeans_classes AS classes ON classes.cluster = assigned.cluster
                UNION ALL
                {{ classic.skipped(source, dims) | indent(16) }}
            ) AS classified
            ORDER BY COALESCE(class, {{ max_k + 1 }}), {{ vs | join(", ") }}';
        EXEC sp_executesql @sql;
    END;
END;

-- name: procedures/parts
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
