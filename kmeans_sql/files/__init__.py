"""CSV, Excel and Parquet files, in and out of DuckDB."""
