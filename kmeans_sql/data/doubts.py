"""Warnings about a fit that is right, but probably not the one that the user meant."""

import re
from collections.abc import Iterator

from kmeans_sql import names
from kmeans_sql.data.dataset import Dataset
from kmeans_sql.options import Definition

#: Skipping this share of the rows, or more, is worth a warning.
MANY_SKIPPED = 0.05
#: In fewer rows, whole numbers all differ by chance.
MIN_ID_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no))$|[a-z](Id|ID)$")


def doubts(dataset: Dataset, definition: Definition) -> Iterator[str]:
    """What there is to say about the rows and columns of a first fit."""
    if definition.missing == "skip":
        yield from _skipped(dataset)
    for name in _identifiers(dataset):
        yield (
            f"{name} is different in every row, as an id is, and would only blur the clusters. "
            "Leave it out of --cols."
        )


def _skipped(dataset: Dataset) -> Iterator[str]:
    skipped = dataset.rows - dataset.statistics.whole_rows
    if skipped < MANY_SKIPPED * dataset.rows:
        return
    engine = dataset.engine
    columns = [*dataset.features, *filter(None, [dataset.reader.weight])]
    sql = engine.dialect.render("gaps", relation=dataset.source.relation, features=columns)
    gaps = sorted(zip(engine.read(sql)[0], columns, strict=True), key=lambda gap: -gap[0])
    listed = names.some(f"{feature.column} ({count:,})" for count, feature in gaps if count)
    yield (
        f"{skipped / dataset.rows:.0%} of the rows were skipped for missing values in {listed}. "
        "Keep them with --missing mean, or leave a column out of --cols."
    )


def _identifiers(dataset: Dataset) -> Iterator[str]:
    """The columns of whole numbers that all differ, and are a serial or named as ids are."""
    rows = dataset.statistics.point_rows
    spreads = iter(dataset.statistics.spreads)
    for feature in dataset.features:
        spread, *_ = [next(spreads) for _ in feature.axes]
        column = dataset.source.column(feature.column)
        room = spread.high - spread.low + 1
        serial = rows >= MIN_ID_ROWS and room <= 1.5 * dataset.rows
        likely = serial or _ID_NAME.search(column.name) or dataset.key.columns == (column.name,)
        possible = feature.kind == "number" and column.is_whole and room >= rows
        if likely and possible and dataset.engine.is_unique(dataset.source.relation, [column]):
            yield column.name


def lone_clusters(labels: list[str]) -> list[str]:
    """The warning about the clusters, if there are any, that hold one row each."""
    if not labels:
        return []
    return [
        f"{names.some(labels)} {'has' if len(labels) == 1 else 'each have'} only one row, which is "
        "probably an outlier. See it with `outliers`, and tame it with --log or --where."
    ]
