"""Spark SQL's dialect."""

from kmeans_sql.sql.dialect import Dialect

SPARK = Dialect(
    "spark",
    float_type="DOUBLE",
    text_type="STRING",
    name_type="STRING",
    time_type="TIMESTAMP_NTZ",
    quotes=("`", "`"),
    # Spark substitutes ${...} before it parses, even inside a literal.
    text_escapes={"\\": "\\\\", "'": "\\'", "$": "\\u0024"},
    # Hive's metastore keeps 128, and a table's name is prefixed while it is being replaced.
    max_name_bytes=100,
    compiles_literals=True,
    looks_up_centers=True,
    cheap_rows=200_000,
    slow_statements=True,
)
