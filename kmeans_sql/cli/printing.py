"""Results as text for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from kmeans_sql.results.result import Cluster, Result


def shown(value: Any) -> str:
    """A value in a table. A float keeps six digits, and all those before the point."""
    if isinstance(value, float):
        return f"{value:,.2f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.6g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    text = "" if value is None else str(value)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns, with numbers to the right."""
    cells = [[shown(value) for value in row] for row in (header, *rows)]
    columns = range(len(header))
    widths = [max(len(row[i]) for row in cells) for i in columns]
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in columns]
    return "\n".join(
        "  ".join(
            (str.rjust if numeric[i] else str.ljust)(row[i], widths[i]) for i in columns
        ).rstrip()
        for row in cells
    )


def describe_clusters(clusters: Sequence[Cluster]) -> str:
    header = ["cluster", "label", "rows", *clusters[0].center, "description"]
    rows: list[list[Any]] = [
        [c.id, c.label, c.size, *c.center.values(), c.description] for c in clusters
    ]
    if any(cluster.medoid for cluster in clusters):
        header.append("medoid")
        for row, cluster in zip(rows, clusters, strict=True):
            row.append(cluster.medoid_key)
    return table(header, rows)


def describe_result(result: Result) -> str:
    skipped = f", {result.skipped_rows:,} skipped for missing values" * bool(result.skipped_rows)
    key = ", ".join(result.key) or "none (name one with --key, or copy columns with --keep)"
    return "\n".join(
        [
            describe_clusters(result.clusters),
            "",
            f"Fitted:    {result.rows:,} rows{skipped}; SSE {shown(result.sse)}; "
            f"{result.iterations} iterations; {result.seconds:.2f} s",
            f"Database:  {result.database}",
            f"Key:       {key}",
            f"Scaling:   {result.scale}",
            f"Wrote:     {', '.join(result.tables.values()) or 'no tables'}",
        ]
    )


def saved_files(options: Mapping[str, Any]) -> str:
    """A further line that names what --export and --plot wrote, if anything."""
    paths = [options[name] for name in ("export", "plot") if options.get(name)]
    return f"\nSaved:     {', '.join(paths)}" if paths else ""
