-- Refreshes the model PERFIL every night at 03:00, with no Python on the server.
-- Run it in the model's database, after: kmeans-sql install --model PERFIL
-- A gate raises an error, so the job's history shows a failure with the reason.

DECLARE @job sysname = N'Refresh PERFIL', @database sysname = DB_NAME();

IF NOT EXISTS (SELECT 1 FROM msdb.dbo.sysjobs_view WHERE name = @job)
BEGIN
    EXEC msdb.dbo.sp_add_job @job_name = @job;
    EXEC msdb.dbo.sp_add_jobstep
        @job_name = @job,
        @step_name = N'Refresh',
        @subsystem = N'TSQL',
        @database_name = @database,
        @command = N'EXEC dbo.PERFIL_REFRESH;';
    EXEC msdb.dbo.sp_add_jobschedule
        @job_name = @job,
        @name = N'Every night',
        @freq_type = 4, -- daily
        @freq_interval = 1,
        @active_start_time = 30000; -- HHMMSS
    EXEC msdb.dbo.sp_add_jobserver @job_name = @job;
END;
