"""PostgreSQL's dialect."""

from kmeans_sql.sql.dialect import Dialect

POSTGRESQL = Dialect(
    "postgresql",
    float_literal="{}::float8",
    float_by_way_of={"boolean": "INTEGER", "money": "NUMERIC"},
    # A plain OFFSET 0 would also keep the subquery out of the parallel workers.
    fence=" OFFSET '0'::bigint",
    max_name_bytes=63,
    max_arguments=100,
    folds_names=True,
    has_procedures=True,
    has_percentiles=True,
    cheap_variance=True,
)
