"""DuckDB's dialect."""

from kmeans_sql.sql.dialect import Dialect

DUCKDB = Dialect(
    "duckdb",
    float_type="DOUBLE",
    cheap_rows=40_000,
    packs_points=True,
    looks_up_centers=True,
    packs_keys=True,
    has_procedures=True,
    has_percentiles=True,
)
