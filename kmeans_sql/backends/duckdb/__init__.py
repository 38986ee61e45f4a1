"""DuckDB, and its dialect."""

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.duckdb.kernel import DuckDBKernels

DUCKDB = Dialect(
    "duckdb",
    backend="duckdb",
    kernels=DuckDBKernels,
    float_type="DOUBLE",
    cheap_rows=40_000,
    packs_keys=True,
    has_procedures=True,
    has_percentiles=True,
)
