# Throwaway servers on loopback, for trying kmeans-sql and for its tests: docker compose up --wait
#   postgresql://postgres:kmeans@127.0.0.1:5432/kmeans
#   mssql://sa:Kmeans-sql-1@127.0.0.1:1433/kmeans
services:
  postgresql:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: kmeans
      POSTGRES_DB: kmeans
    ports:
      - 127.0.0.1:5432:5432
    # Parallel queries need more than Docker's 64 MB of shared memory.
    shm_size: 1gb
    healthcheck:
      # Over TCP, since the server that initialises the data listens only on its socket.
      test: pg_isready --host 127.0.0.1 --username postgres
      interval: 2s
      retries: 30

  mssql:
    image: mcr.microsoft.com/mssql/server:${MSSQL_VERSION:-2022}-latest
    platform: linux/amd64
    environment:
      # Starting this service accepts Microsoft's licence for the Developer edition.
      ACCEPT_EULA: "Y"
      MSSQL_SA_PASSWORD: Kmeans-sql-1
    ports:
      - 127.0.0.1:1433:1433
    healthcheck:
      # The image cannot create a database, so the check does. sqlcmd's folder varies by version.
      test: >-
        "$$(ls /opt/mssql-tools*/bin/sqlcmd | tail -n 1)" -C -b -S 127.0.0.1
        -U sa -P "$$MSSQL_SA_PASSWORD" -Q "IF DB_ID('kmeans') IS NULL CREATE DATABASE kmeans"
      interval: 5s
      timeout: 30s
      retries: 30
