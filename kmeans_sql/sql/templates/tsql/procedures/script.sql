{{ heading }}
-- Run it with: sqlcmd -b -x -d DATABASE -i FILE

SET ANSI_NULLS ON;
SET QUOTED_IDENTIFIER ON;
GO
{% for statement in statements %}

{{ statement }}
GO
{% if loop.first and not loop.last %}

-- A client may carry on after an error. If that was refused, what follows is undone.
IF @@ERROR <> 0
BEGIN
    CREATE TABLE #kmeans_refused (refused INT);
    BEGIN TRANSACTION;
END;
GO
{% elif loop.last and not loop.first %}

IF OBJECT_ID(N'tempdb..#kmeans_refused') IS NOT NULL
BEGIN
    IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION;
    DROP TABLE #kmeans_refused;
END;
GO
{% endif %}
{% endfor %}
