name: Servers

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.engine }} ${{ matrix.version }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - engine: postgresql
          - { engine: mssql, version: "2019" }
          - { engine: mssql, version: "2022" }
    env:
      MSSQL_VERSION: ${{ matrix.version }}
      KMEANS_SQL_TEST_ENGINES: ${{ matrix.engine }}
      KMEANS_SQL_TEST_POSTGRESQL_URL: postgresql://postgres:kmeans@127.0.0.1:5432/kmeans
      KMEANS_SQL_TEST_MSSQL_URL: mssql://sa:Kmeans-sql-1@127.0.0.1:1433/kmeans
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade is tested on what an earlier commit writes.
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: docker compose up --wait ${{ matrix.engine }}
      - run: pip install --editable ".[test]"
      # One at a time: on SQL Server, a test's open DDL blocks the others' reads of the catalog.
      - run: pytest
      - if: failure()
        run: docker compose logs --tail 100
