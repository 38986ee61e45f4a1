"""Results as text for a terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kmeans_sql.results import (
    METHODS,
    Choice,
    Cluster,
    Explanation,
    Refreshed,
    Result,
    RolledBack,
    Share,
    Step,
)

#: Scores of about 1 read best with a fixed number of decimals.
_DECIMALS = {"silhouette": 3, "davies_bouldin": 3, "gap": 3, "hierarchy": 2}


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
    """The table of clusters, with their sizes, centres and descriptions."""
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
    """What `run` prints."""
    skipped = f", {result.skipped_rows:,} skipped for missing values" if result.skipped_rows else ""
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
            *([f"Version:   {result.version}, as of {result.as_of}"] if result.version else []),
        ]
    )


def describe_moves(result: Refreshed | RolledBack) -> list[str]:
    """A further line with the numbers of moved, new and gone rows, if those are known."""
    if result.moved_rows is None:
        return []
    counts = f"{result.moved_rows:,} moved, {result.new_rows:,} new, {result.gone_rows:,} gone"
    return [f"Rows:      {counts}"]


def describe_shares(shares: Sequence[Share]) -> str:
    """The table of how many rows each cluster has."""
    return table(["cluster", "label", "rows"], [[c.id, c.label, c.size] for c in shares])


def destinations(*written: str | None) -> str:
    """What a command with --output and --export wrote."""
    return ", ".join(filter(None, written)) or "nothing (give --output or --export)"


def saved_files(options: Mapping[str, Any]) -> str:
    """A further line that names what --export and --plot wrote, if anything."""
    paths = [options[name] for name in ("export", "plot") if options.get(name)]
    return f"\nSaved:     {', '.join(paths)}" if paths else ""


def describe_choice(choice: Choice) -> str:
    """What `choose-k` prints."""
    # The elbow is read from the SSE, which is always shown.
    columns = {"sse": "elbow"} | {method: method for method in choice.picks if method != "elbow"}
    rows = [
        [score.k]
        + [
            _cell(getattr(score, name), _DECIMALS.get(name), choice.picks.get(method) == score.k)
            for name, method in columns.items()
        ]
        for score in choice.scores
    ]
    picks = ", ".join(f"{METHODS[method]} {k or '-'}" for method, k in choice.picks.items())
    skipped = f", {choice.skipped_rows:,} skipped" if choice.skipped_rows else ""
    return "\n".join(
        [
            _right_aligned(["k", *(f"{name} " for name in columns)], rows, 1),
            "",
            f"Recommended: k = {choice.recommended_k}. {choice.reason}",
            "",
            f"Picks (*): {picks}",
            f"Fitted:    {choice.rows:,} rows{skipped}; {choice.seconds:.2f} s",
            *(f"Note:      {note}" for note in choice.notes),
        ]
    )


def describe_explanation(explanation: Explanation, rows: bool) -> str:
    """What `explain` prints, with or without each pass's `rows`."""
    steps = (step if rows else replace(step, rows=()) for step in explanation.steps)
    parts = [part for step in steps for part in _describe_step(step)]
    notes = "".join(f"\nNote:      {note}" for note in explanation.notes)
    return "\n\n".join([*parts, f"Result\n\n{describe_result(explanation.result)}{notes}"])


def _describe_step(step: Step) -> list[str]:
    cols = list(step.centers[0])
    clusters = zip(step.centers, step.sizes, step.new_centers, strict=True)
    moved = f"{step.moved_rows:,} row{'' if step.moved_rows == 1 else 's'}"
    verb = "assigned" if step.iteration == 1 else "moved"
    parts = [
        f"Iteration {step.iteration}: {moved} {verb}; SSE {shown(step.sse)}",
        table(
            ["cluster", *cols, "rows", *(f"new {name}" for name in cols)],
            [
                [number, *center.values(), size, *new.values()]
                for number, (center, size, new) in enumerate(clusters, 1)
            ],
        ),
    ]
    if step.rows:
        ids = range(1, len(step.centers) + 1)
        first = step.rows[0]
        rows = [
            [*row.key.values(), *row.values.values()]
            + [_cell(row.distances[i - 1], None, i == row.cluster_id) for i in ids]
            + [f"{row.previous_id} -> {row.cluster_id}" if row.moved else ""]
            for row in step.rows
        ]
        header = [*first.key, *cols, *(f"distance {i} " for i in ids), "moved"]
        parts.append(_right_aligned(header, rows, len(first.key) + len(cols)))
    return parts


def _cell(value: float | None, decimals: int | None, marked: bool) -> str:
    text = "-" if value is None else shown(value) if decimals is None else f"{value:.{decimals}f}"
    return text + ("*" if marked else " ")


def _right_aligned(header: Sequence[str], rows: Sequence[Sequence[Any]], first: int) -> str:
    """A table whose columns from `first` on are text that lines up as numbers do."""
    lines = [list(line) for line in (header, *rows)]
    for column in range(first, len(header)):
        width = max(len(line[column]) for line in lines)
        for line in lines:
            line[column] = line[column].rjust(width)
    return table(lines[0], lines[1:])
