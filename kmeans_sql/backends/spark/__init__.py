"""Spark SQL, and its dialect. It has no transactions, so it stages tables and keeps a ledger."""

from collections.abc import Sequence

from kmeans_sql.backends.dialect import Dialect
from kmeans_sql.backends.kernel import Centers, Fits, Kernels, LookupKernel, most_centers


class SparkKernels(Kernels):
    """Joins the centres: every statement is a job, and a new literal means new machine code."""

    sums = LookupKernel
    always_joins = True

    def batches(self, batch: Sequence[Centers], power: float) -> list[Fits]:
        """Pad all fits to the same number of centres, so that they share one statement."""
        k = min(max(map(len, batch)), most_centers(batch))
        # A repeated centre gets no points, since a tie goes to the first.
        padded = [centers + centers[:1] * (k - len(centers)) for centers in batch]
        return super().batches(padded, power)


SPARK = Dialect(
    "spark",
    backend="spark",
    kernels=SparkKernels,
    float_type="DOUBLE",
    text_type="STRING",
    name_type="STRING",
    time_type="TIMESTAMP_NTZ",
    zoned_types="timestamp",
    quotes=("`", "`"),
    # Spark substitutes ${...} before it parses, even inside a literal.
    text_escapes={"\\": "\\\\", "'": "\\'", "$": "\\u0024"},
    # Hive's metastore keeps 128, and a table's name is prefixed while it is being replaced.
    max_name_bytes=100,
    cheap_rows=200_000,
    slow_statements=True,
    changes_rows=False,
)
