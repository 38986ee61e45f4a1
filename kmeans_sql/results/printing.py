"""What each result prints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from kmeans_sql.options import Definition
from kmeans_sql.results import (
    METHODS,
    Choice,
    Cluster,
    Explanation,
    Outlier,
    Outliers,
    Printed,
    Profile,
    Refreshed,
    Result,
    RolledBack,
    Scored,
    SegmentProfile,
    Share,
    Step,
)
from kmeans_sql.results.lines import lines_of
from kmeans_sql.results.text import Figure, Grid, Page, percent, shown, table

#: The table of clusters has the centres in at most this many columns.
MAX_COLUMNS = 24
_NOUNS = {"monetary": "monetary value"}
#: Scores of about 1 read best with a fixed number of decimals.
_DECIMALS = {"silhouette": 3, "davies_bouldin": 3, "gap": 3, "hierarchy": 2}


def page_of(result: Printed) -> Page:
    """A result as Python shows it: what its command prints, and then its warnings."""
    match result:
        case Result():
            parts = _result(result)
        case Scored():
            parts = [_shares(result.clusters), classified(result)]
        case Profile():
            parts = _profile(result)
        case Outliers():
            parts = [_outliers(result.outliers)]
        case _:
            assert isinstance(result, Choice)
            parts = [describe_choice(result)]
    return Page([*parts, *(f"Warning: {warning}" for warning in result.warnings)])


def _clusters(clusters: Sequence[Cluster], definition: Definition) -> list[Grid | str]:
    cols = list(clusters[0].center)
    listed = cols[:MAX_COLUMNS]
    header = ["cluster", "label", "rows", *map(definition.heading, listed), "description"]
    rows: list[list[Any]] = [
        [c.id, c.label, c.size, *map(c.center.get, listed), c.description] for c in clusters
    ]
    if any(cluster.medoid for cluster in clusters):
        header.append("medoid")
        for row, cluster in zip(rows, clusters, strict=True):
            row.append(cluster.medoid_key)
    more = f"The other {len(cols) - len(listed):,} columns are in --json and the centroids table."
    return [Grid(header, rows, leading=1), *([more] if listed != cols else [])]


def describe_clusters(clusters: Sequence[Cluster], definition: Definition) -> str:
    """The table of clusters, with their sizes, centres and descriptions."""
    return Page(_clusters(clusters, definition)).text()


def _result(result: Result) -> list[Grid | str]:
    skipped = f", {result.skipped_rows:,} skipped for missing values" if result.skipped_rows else ""
    key = ", ".join(result.key) or "none (name one with --key, or copy columns with --keep)"
    lines = [
        f"Fitted:    {result.rows:,} rows{skipped}; SSE {shown(result.sse)}; "
        f"{result.iterations} iterations; {result.seconds:.2f} s",
        f"Database:  {result.database}",
        f"Key:       {key}",
        f"Scaling:   {result.scale}",
        f"Wrote:     {', '.join(result.tables.values()) or 'no tables'}",
        *([f"Version:   {result.version}, as of {result.as_of}"] if result.version else []),
    ]
    return [*_clusters(result.clusters, result.fitted.definition), "\n".join(lines)]


def describe_result(result: Result) -> str:
    """What `run` prints."""
    return Page(_result(result)).text()


def classified(scored: Scored) -> str:
    """The line that counts the rows of `predict`."""
    skipped = f", {scored.skipped_rows:,} skipped" if scored.skipped_rows else ""
    return f"Classified: {scored.rows:,} rows{skipped}"


def headline(profile: Profile, segment: SegmentProfile) -> str:
    """Such as "Loyal is 35% of customers and 69% of revenue"."""
    shares: list[tuple[str, float | None]] = [
        (f"{profile.noun}s", segment.size / profile.overall.size)
    ]
    shares += [(_NOUNS.get(name, name), share) for name, share in segment.share.items()]
    *first, last = (f"{percent(share)} of {name}" for name, share in shares if share is not None)
    return f"{segment.label} is {', '.join(first)}{' and ' if first else ''}{last}"


def _profile(profile: Profile) -> list[Grid | str]:
    segments = [*profile.clusters, profile.overall]
    overall = profile.overall

    def shares(values: Iterable[Any]) -> list[Figure]:
        return [Figure("" if share is None else f"{share:.1%}") for share in values]

    rows: list[list[Any]] = [
        [f"{profile.noun}s", "count", *(s.size for s in segments)],
        ["", "share", *shares(s.size / overall.size for s in segments)],
    ]
    for name in overall.sum:
        rows.append([name, "sum", *(s.sum[name] for s in segments)])
        rows.append(["", "share", *shares(s.share[name] for s in segments)])
    before = None
    for line in lines_of(profile):
        cells = shares(line.values) if line.is_share else line.values
        rows.append(["" if line.column == before else line.column, line.figure, *cells])
        before = line.column
    sentences = "\n".join(f"{shown(headline(profile, segment))}." for segment in profile.clusters)
    return [Grid(["column", "figure", *(s.label for s in segments)], rows, leading=2), sentences]


def describe_profile(profile: Profile) -> str:
    """What `profile` prints."""
    return Page(_profile(profile)).text()


def _outliers(outliers: Sequence[Outlier]) -> Grid | str:
    if not outliers:
        return "No row has a cluster."
    # A row that has no key is known by its first few values.
    known = [row.key or dict(islice(row.values.items(), 6)) for row in outliers]
    rows = [
        [*own.values(), Figure(f"{r.score:,.1f}"), r.column, r.values[r.column], r.cluster_label]
        for own, r in zip(known, outliers, strict=True)
    ]
    return Grid([*known[0], "score", "column", "value", "cluster"], rows)


def describe_outliers(outliers: Sequence[Outlier]) -> str:
    """The table of unusual rows."""
    return Page([_outliers(outliers)]).text()


def describe_moves(result: Refreshed | RolledBack) -> list[str]:
    """A further line with the numbers of moved, new and gone rows, if those are known."""
    if result.moved_rows is None:
        return []
    counts = f"{result.moved_rows:,} moved, {result.new_rows:,} new, {result.gone_rows:,} gone"
    return [f"Rows:      {counts}"]


def _shares(shares: Sequence[Share]) -> Grid:
    return Grid(["cluster", "label", "rows"], [[c.id, c.label, c.size] for c in shares])


def describe_shares(shares: Sequence[Share]) -> str:
    """The table of how many rows each cluster has."""
    return _shares(shares).text()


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
            table(["k", *(f"{name} " for name in columns)], rows),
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
            leading=1,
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
        parts.append(table(header, rows, len(first.key)))
    return parts


def _cell(value: float | None, decimals: int | None, marked: bool) -> Figure:
    text = "-" if value is None else shown(value) if decimals is None else f"{value:.{decimals}f}"
    return Figure(text + ("*" if marked else " "))
