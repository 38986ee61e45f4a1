"""PostgreSQL, and its dialect. All state is local to one transaction, as PgBouncer needs."""

from kmeans_sql.backends.dialect import Dialect

POSTGRESQL = Dialect(
    "postgresql",
    backend="postgresql",
    float_literal="{}::float8",
    float_by_way_of={"boolean": "INTEGER", "money": "NUMERIC"},
    # A plain OFFSET 0 would also keep the subquery out of the parallel workers.
    fence=" OFFSET '0'::bigint",
    max_name_bytes=63,
    max_arguments=100,
    lowercases_names=True,
    slow_full_join=True,
    has_procedures=True,
    has_percentiles=True,
    cheap_variance=True,
)
