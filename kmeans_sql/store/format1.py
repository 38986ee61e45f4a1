"""Reading a model that has no versions, as format 1 stored it. It counts as version 1."""

import json
import re
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from kmeans_sql import names
from kmeans_sql.backends.bookkeeping import Bookkeeping
from kmeans_sql.model import Model
from kmeans_sql.options import Definition, Orders
from kmeans_sql.results import VersionEntry
from kmeans_sql.store.layout import Layout
from kmeans_sql.store.versions import Segment, Version

# Format 1 did not record where a query or a label came from. These recognise what `rfm` generated.
_RFM_QUERY = re.compile(
    r"""(?sx) .*? \n[ ]{4} FROM[ ]\(\nSELECT\n [ ]{4} (?P<customer>[^\n]+) [ ]AS[ ]customer_id,\n
    (?: [ ]{4} (?P<order>[^\n]+) [ ]AS[ ]order_id,\n )?
    [ ]{4} CAST\( (?P<date>[^\n]+) [ ]AS[ ]DATE\)[ ]AS[ ]ordered_on,\n
    (?P<paid>.+?) [ ]AS[ ]DECIMAL\(18,[ ]4\)\)[ ]ELSE[ ]0[ ]END[ ]AS[ ]paid\n
    FROM[ ] (?: \(\n (?P<query>.*?) \n\)[ ]AS[ ]source | (?P<table>[^\n]+) )
    (?: \nWHERE[ ]\(\n (?P<where>.*) \n\) )? \n[ ]{4} \)[ ]AS[ ]order_lines\n
    [^\n]* <=[ ]CAST\( (?: '(?P<day>[\d-]+)' | CURRENT_TIMESTAMP ) [^\n]* \n [^\n]* \n
    \)[ ]AS[ ]totals"""
)
_QUOTED = re.compile(r""""(?:[^"]|"")*"|`(?:[^`]|``)*`|\[(?:[^]]|]])*]""")
_GENERATED_LABEL = re.compile(
    r"Cluster \d+|(Active|Lapsing|Dormant) (high|mid|low) value"
    r"( \((\d+|(more|less) recent|(more|fewer) orders|(lower|higher) spend)\))?"
)


def load(tables: Bookkeeping, name: str) -> Version | None:
    """One state of the model, even while another connection publishes the next."""
    match = {"model": name}
    columns = "definition, features, layout, in_use, fitted_rows, fitted_at"
    while found := tables.select("models", columns, match):
        version = _assemble(tables, name, found[0])
        if found == tables.select("models", columns, match):
            return version
    return None


def _assemble(tables: Bookkeeping, name: str, row: Sequence[Any]) -> Version:
    match = {"model": name}
    given, features, stored_layout = map(json.loads, row[:3])
    in_use, rows, fitted_at = row[3:]
    definition = Definition.parse(given)
    layout = Layout.from_dict(stored_layout)
    clusters = sorted(tables.select("clusters", "tie_order, cluster_id, label", match))
    labels = dict(sorted((cluster_id, label) for _, cluster_id, label in clusters))
    points: dict[int, list[float]] = {cluster_id: [] for _, cluster_id, _ in clusters}
    for i, _, x in sorted(tables.select("centers", "cluster_id, dimension, coordinate", match)):
        points[i].append(x)
    model = Model(
        name,
        definition,
        layout.typed(features),
        tuple(map(tuple, points.values())),
        tuple(points),
        tuple(labels.values()),
        bool(in_use),
        rows,
        tuple(i for i, label in labels.items() if not _GENERATED_LABEL.fullmatch(label)),
        _orders(definition.query or ""),
    )
    succeeded = match | {"status": "succeeded"}
    runs = tables.select(
        "runs", "finished_at, run_id, command, skipped_rows, moved_rows", succeeded
    )
    _, run_id, command, skipped, moved = max(runs, default=(None, None, "run", 0, None))
    figures = tables.select("run_clusters", "cluster_id, row_count, sse", {"run_id": run_id or ""})
    sizes = {i: (count, sse) for i, count, sse in figures}
    entry = VersionEntry(
        1,
        run_id,
        command,
        as_of=fitted_at.date(),
        as_of_given=False,
        published_at=fitted_at.replace(tzinfo=UTC),
        fitted_rows=rows,
        skipped_rows=skipped,
        fitted_in=1,
        numbered_in=1,
        history_from=1,
        unique_key=None if moved is None else True,
    )
    segments = {i: Segment(label, *sizes.get(i, (0, 0.0))) for i, label in labels.items()}
    return Version((entry,), model, layout, segments, awaits_upgrade=True)


def _orders(query: str) -> Orders | None:
    """The options from which `rfm` wrote a query, if it did."""
    found = _RFM_QUERY.fullmatch(query)
    if not found:
        return None
    # The amount stands once in a test of its value, and once more after that.
    pieces = found["paid"].split(" THEN CAST(")
    amount = " THEN CAST(".join(pieces[len(pieces) // 2 :])
    if amount.startswith("("):
        amount = amount[1:-1].removesuffix("\n")
    elif _QUOTED.fullmatch(amount):
        (amount,) = _names(amount)
    counts_from_today = "MAX(last_purchase) OVER ()" not in query
    return Orders(
        found["table"] and names.dotted(_names(found["table"])[:-1]),
        found["query"],
        found["where"],
        _names(found["customer"])[0],
        _names(found["date"])[0],
        amount,
        found["order"] and _names(found["order"])[0],
        found["day"] or ("today" if counts_from_today else None),
    )


def _names(sql: str) -> list[str]:
    """The quoted names in some SQL, without their quotes."""
    return [name[1:-1].replace(name[-1] * 2, name[-1]) for name in _QUOTED.findall(sql)]
