# Segments as a dbt Python model. In this folder, with dbt-duckdb and pyarrow installed:
#   dbt run --profiles-dir .
name: segments
profile: segments
models:
  segments:
    +materialized: table
flags:
  send_anonymous_usage_stats: false
