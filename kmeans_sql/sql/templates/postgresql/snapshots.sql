{# The other transactions of this database that have a snapshot. Autovacuum has no user. #}
SELECT pid, virtualxid
FROM pg_catalog.pg_stat_activity JOIN pg_catalog.pg_locks USING (pid)
WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
    AND backend_xmin IS NOT NULL AND virtualxid = virtualtransaction
