-- Refreshes the model PERFIL every night at 03:00 GMT, with no Python on the server.
-- It needs pg_cron, and the procedure from: kmeans-sql install --model PERFIL
-- Run it in the database that cron.database_name names. If the model is in another, use
-- cron.schedule_in_database, with that database's name as a fourth argument.

-- Keep the CALL alone in its command. Beside another statement it shares one transaction, and a
-- refusal then leaves no row in kmeans_runs.
SELECT cron.schedule('perfil_refresh', '0 3 * * *', 'CALL public.perfil_refresh()');

-- The next morning. A gate shows as a failed job, with its reason.
SELECT start_time, status, return_message
FROM cron.job_run_details
WHERE jobid = (SELECT jobid FROM cron.job WHERE jobname = 'perfil_refresh')
ORDER BY start_time DESC
LIMIT 7;
