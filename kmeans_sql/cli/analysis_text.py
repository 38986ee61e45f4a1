"""The results of `choose-k` and `explain` as text for a terminal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kmeans_sql.analysis.choice import METHODS, Choice
from kmeans_sql.analysis.steps import Explanation, Step
from kmeans_sql.cli.printing import describe_result, shown, table

#: Scores of about 1 read best with a fixed number of decimals.
_DECIMALS = {"silhouette": 3, "davies_bouldin": 3, "gap": 3, "hierarchy": 2}


def describe_choice(choice: Choice) -> str:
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
    skipped = f", {choice.skipped_rows:,} skipped" * bool(choice.skipped_rows)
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
        ids, first = range(1, len(step.centers) + 1), step.rows[0]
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
