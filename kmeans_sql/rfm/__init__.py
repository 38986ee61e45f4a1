"""Recency, frequency and monetary value: the query that computes them, and the segments' names."""

from kmeans_sql.options import Definition

MEANINGS = {
    "recency": "the days since the last purchase",
    "frequency": "the number of orders",
    "monetary": "the total spent, less refunds",
}
COLUMNS = tuple(MEANINGS)


def is_rfm(definition: Definition) -> bool:
    """Whether `rfm` wrote this definition."""
    return definition.cols == COLUMNS and "AS order_lines" in (definition.query or "")
